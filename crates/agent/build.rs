fn main() {
    // Our own references to the functions that we export must not bind to somebody else's.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Vendor libraries and thread destructors keep pointers into the agent.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}

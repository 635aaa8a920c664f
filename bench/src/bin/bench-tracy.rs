//! The cost of a zone in Tracy's client, as JSON.
//!
//! With nobody connected the client only piles events up in fresh memory, which would be unfair to
//! it. So a thread here plays the viewer, on loopback, and discards what it is sent.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};
use tracy_client_sys as tracy;

const ZONES: u32 = 5_000_000;
const WELCOME: u8 = 1;

fn connect() -> io::Result<TcpStream> {
    let port: u16 =
        std::env::var("TRACY_PORT").ok().and_then(|port| port.parse().ok()).unwrap_or(8086);
    // The client turns away any version but its own.
    for version in 70u32..100 {
        let mut stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.write_all(&[&b"TracyPrf"[..], &version.to_le_bytes()].concat())?;
        let mut answer = [0];
        stream.read_exact(&mut answer)?;
        if answer == [WELCOME] {
            return Ok(stream);
        }
    }
    Err(io::Error::other("no protocol version was accepted"))
}

fn mean_nanos(mut zone: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..ZONES).for_each(|_| zone());
    let mean = start.elapsed().as_nanos() as f64 / f64::from(ZONES);
    // Lets the client empty its queue.
    std::thread::sleep(Duration::from_millis(500));
    mean
}

fn main() -> io::Result<()> {
    std::thread::sleep(Duration::from_millis(500));
    let mut stream = connect()?;
    std::thread::spawn(move || io::copy(&mut stream, &mut io::sink()));

    let name = c"compute forces";
    let (text, length) = (name.as_ptr(), name.count_bytes());
    let place = Box::leak(Box::new(tracy::___tracy_source_location_data {
        name: text,
        function: text,
        file: text,
        line: 1,
        color: 0,
    }));
    // SAFETY: the location and its strings last for ever, and each zone is ended once.
    let (static_ns, run_time_ns) = unsafe {
        let fixed = || tracy::___tracy_emit_zone_end(tracy::___tracy_emit_zone_begin(place, 1));
        let named = || {
            let place = tracy::___tracy_alloc_srcloc_name(1, text, 0, text, 0, text, length, 0);
            tracy::___tracy_emit_zone_end(tracy::___tracy_emit_zone_begin_alloc(place, 1));
        };
        // The first round warms up the client's memory.
        mean_nanos(fixed);
        (mean_nanos(fixed), mean_nanos(named))
    };
    println!("{{\"static_ns\": {static_ns}, \"run_time_ns\": {run_time_ns}}}");
    // SAFETY: it takes no pointers. The client's destructor would wait for the viewer's goodbye.
    unsafe { libc::_exit(0) }
}

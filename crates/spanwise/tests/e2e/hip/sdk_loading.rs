//! How the agent and rocprofiler-sdk find each other, or do without.

use super::rig::*;
use std::fs;

under_the_real_sdk!(
    the_hook_can_be_chosen_instead,
    the_hook_takes_over_where_only_the_register_is_installed,
    python_reaches_the_sdk_through_dlopen,
);

fn the_hook_can_be_chosen_instead(rig: &Rig) {
    let recording = rig.record_with(&[], &["--hip-hook", &rig.path("chevrons")]);
    recording.assert_clean();
    assert_eq!(sources(&recording), [Rig::new().source()]);
    assert_is_chevrons(&recording);
}

fn the_hook_takes_over_where_only_the_register_is_installed(rig: &Rig) {
    let (name, folder) = ("librocprofiler-register.so.0", rig.scratch.path("lib"));
    fs::create_dir(&folder).unwrap();
    let real = format!("{}/{name}", rig.sdk.as_ref().unwrap().libraries);
    fs::copy(real, format!("{folder}/{name}")).unwrap();
    let recording = rig.record_with(&[&format!("SDK_LIBS={folder}")], &[&rig.path("chevrons")]);
    recording.assert_clean();
    assert_eq!(sources(&recording), [Rig::new().source()]);
    assert_is_chevrons(&recording);
}

fn python_reaches_the_sdk_through_dlopen(rig: &Rig) {
    // The rig's stand-in for HIP's registration is found only in the global scope.
    let script = "import ctypes, sys
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
hip, memory, size = ctypes.CDLL(None), ctypes.c_void_p(), ctypes.c_size_t(4096)
assert hip.hipMalloc(ctypes.byref(memory), size) == 0
assert hip.hipMemset(memory, 0, size) == hip.hipDeviceSynchronize() == 0";
    let recording = rig.record(&["python3", "-c", script, &rig.path("hip/lib/libamdhip64.so")]);
    assert_eq!(launches(&recording), [("fill".into(), "hipMemset".into())]);
    assert_eq!(recording.column("copies", "bytes"), [("fill", 4096)].into());
}

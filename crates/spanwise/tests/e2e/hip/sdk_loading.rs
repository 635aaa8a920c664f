//! How the agent and rocprofiler-sdk find each other, or do without.

use super::rig::*;
use std::fs;

under_the_real_sdk!(
    the_hook_can_be_chosen_instead,
    the_hook_takes_over_where_only_the_register_is_installed,
    python_reaches_the_sdk_through_dlopen,
    a_tool_that_is_found_by_its_symbol_gets_its_data_too,
    a_tool_that_starts_the_sdk_itself_does_not_shut_the_agent_out,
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

/// Loads the libraries that it is given, and fills 4096 bytes in a range. The rig's stand-in for
/// HIP's registration is found only in the global scope.
const FILL: &str = "import ctypes, sys
for library in sys.argv[1:]: ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
roctx = ctypes.CDLL('librocprofiler-sdk-roctx.so')
hip, memory, size = ctypes.CDLL(None), ctypes.c_void_p(), ctypes.c_size_t(4096)
roctx.roctxRangePushA(b'step')
assert hip.hipMalloc(ctypes.byref(memory), size) == 0
assert hip.hipMemset(memory, 0, size) == 0
roctx.roctxRangePop()
roctx.roctxProfilerPause(0)
assert hip.hipMemset(memory, 0, size) == hip.hipDeviceSynchronize() == 0";

/// How many kernels the capture tool saw being queued.
fn captured_dispatches(rig: &Rig) -> usize {
    let script = fs::read_to_string(rig.scratch.path("capture.txt")).unwrap();
    script.lines().filter(|line| line.starts_with("callback 12 1 1 ")).count()
}

fn a_tool_that_is_found_by_its_symbol_gets_its_data_too(rig: &Rig) {
    let (tool, chevrons) = (rig.build_capture_tool(&[]), rig.path("chevrons"));
    let script = format!("CAPTURE=capture.txt LD_PRELOAD=$LD_PRELOAD:{tool} exec {chevrons}");
    assert_is_chevrons(&rig.record(&["sh", "-c", &script]));
    assert_eq!(captured_dispatches(rig), 10);
}

fn a_tool_that_starts_the_sdk_itself_does_not_shut_the_agent_out(rig: &Rig) {
    let (tool, hip) = (rig.build_capture_tool(&["-DFORCED"]), rig.path("hip/lib/libamdhip64.so"));
    // AMD's builds of HIP link the register, so it comes first.
    let python = ["python3", "-c", FILL, "librocprofiler-register.so.0", &hip, &tool];
    let recording = rig.record(&[&["env", "CAPTURE=capture.txt"], &python[..]].concat());
    recording.assert_counts("copies", &[("fill", 1)]);
    assert_eq!(captured_dispatches(rig), 2);
}

fn python_reaches_the_sdk_through_dlopen(rig: &Rig) {
    let recording = rig.record(&["python3", "-c", FILL, &rig.path("hip/lib/libamdhip64.so")]);
    recording.assert_counts("ranges", &[("step", 1)]);
    assert_eq!(launches(&recording), [("fill".into(), "hipMemset".into())]);
    assert_eq!(recording.column("copies", "bytes"), [("fill", 4096)].into());
}

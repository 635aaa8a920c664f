//! NVIDIA GPUs through NVML.

use crate::harness::{GIB, all, compile, installed, with_libraries};
use spanwise_sampler::gpu::Metric::{Busy, CoreClock, MemoryClock, Temperature};
use spanwise_sampler::gpu::{Gauge, Identity, Monitor};
use std::path::Path;

const NAME: &str = "libnvidia-ml.so.1";
const UUID: u128 = 0x0123_4567_89ab_cdef_0011_2233_4455_6677;
const ONLY_THAT_UUID: &str = r#"-DUUID="01234567-89ab-cdef-0011-223344556677""#;

fn simulated(flags: &[&str], test: impl FnOnce()) {
    let headers = "nvml/targets/x86_64-linux/include";
    with_libraries(|folder| compile("simulated_nvml.c", headers, flags, &folder.join(NAME)), test);
}

fn open(uuid: u128) -> Result<Gauge, String> {
    Monitor::default().open(Identity::Nvidia { uuid: uuid.to_be_bytes() })
}

#[test]
fn every_metric_comes_in_its_unit_on_any_thread() {
    simulated(&[], || {
        let mut gauge = open(UUID).unwrap();
        assert_eq!(gauge.source(), "NVML");
        let reading = std::thread::spawn(move || gauge.read()).join().unwrap();
        assert_eq!(reading, all([61.0, 23.0, 5.0 * GIB, 312.5, 57.0, 1755.0, 2619.0]));
    });
}

#[test]
fn a_gpu_is_known_by_its_uuid() {
    simulated(&[ONLY_THAT_UUID], || {
        assert_eq!(
            open(0xff).err().unwrap(),
            "NVML could not open GPU-00000000-0000-0000-0000-0000000000ff (Not Found)"
        );
        assert_eq!(open(UUID).unwrap().read()[0], (Busy, 61.0));
    });
}

#[test]
fn an_old_driver_gives_the_average_power() {
    simulated(&["-DOLD"], || {
        let expected = all([61.0, 23.0, 5.0 * GIB, 300.25, 57.0, 1755.0, 2619.0]);
        assert_eq!(open(UUID).unwrap().read(), expected);
    });
}

#[test]
fn a_mig_instance_has_its_own_memory_and_the_sensors_of_its_parent() {
    simulated(&["-DMIG", ONLY_THAT_UUID], || {
        let expected = all([0.0, 0.0, GIB, 312.5, 57.0, 1755.0, 2619.0]);
        assert_eq!(open(UUID).unwrap().read(), expected[2..], "and no busy shares");
    });
}

#[test]
fn what_is_not_available_is_absent_but_zero_is_a_value() {
    simulated(&["-DSPARSE"], || {
        let expected =
            [(Busy, 0.0), (Temperature, 57.0), (CoreClock, 1755.0), (MemoryClock, 2619.0)];
        assert_eq!(open(UUID).unwrap().read(), expected);
    });
}

#[test]
fn a_library_that_does_not_load_is_named() {
    let prepare = |folder: &Path| std::fs::write(folder.join(NAME), "").unwrap();
    with_libraries(prepare, || {
        let why = open(UUID).err().unwrap();
        assert!(why.starts_with("NVML could not be loaded (") && why.contains(NAME), "{why}");
    });
}

#[test]
fn a_missing_function_is_named() {
    simulated(&["-DnvmlDeviceGetClockInfo=renamed"], || {
        assert_eq!(open(UUID).err().unwrap(), "libnvidia-ml.so.1 lacks nvmlDeviceGetClockInfo");
    });
}

/// The toolkit's stub exports what the driver's library does, and behaves as if it had no driver.
#[test]
fn the_real_stub_has_every_function_and_no_driver() {
    let stub = installed("nvml/lib/stubs/libnvidia-ml.so");
    let prepare = |folder: &Path| std::os::unix::fs::symlink(stub, folder.join(NAME)).unwrap();
    with_libraries(prepare, || {
        assert_eq!(open(UUID).err().unwrap(), "NVML found no NVIDIA driver");
    });
}

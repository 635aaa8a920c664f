//! NVIDIA's GPUs, through the management library that comes with the driver (510 or later).
//!
//! NVML never changes a function or a structure: it adds one with a new name.

use super::library::{Library, filled, text};
use super::{Metric, Reading, Source};
use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::LazyLock;

type Status = u32;
type Handle = *mut c_void;

const DRIVER_NOT_LOADED: Status = 9;
const CLOCK_SM: u32 = 1;
const CLOCK_MEMORY: u32 = 2;
const SENSOR_DIE: u32 = 0;
const FIELD_POWER_INSTANT: u32 = 186;
const TYPE_UNSIGNED_INT: u32 = 1;

/// `nvmlUtilization_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Utilization {
    gpu: u32,
    memory: u32,
}

/// `nvmlMemory_v2_t`. Like nvidia-smi, and unlike the first version, it does not count what the
/// driver reserves as used.
#[repr(C)]
#[derive(Default)]
struct Memory {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

/// `nvmlTemperature_v1_t`
#[repr(C)]
struct Temperature {
    version: u32,
    sensor: u32,
    degrees: i32,
}

/// `nvmlFieldValue_t`
#[repr(C)]
#[derive(Default)]
struct Field {
    id: u32,
    scope: u32,
    timestamp: i64,
    latency: i64,
    value_type: u32,
    status: Status,
    /// A union of eight bytes, of which an unsigned int takes the first four.
    value: [u32; 2],
}

fn version_of<T>(number: u32) -> u32 {
    size_of::<T>() as u32 | (number << 24)
}

struct Nvml {
    init: unsafe extern "C" fn() -> Status,
    error_string: unsafe extern "C" fn(Status) -> *const c_char,
    handle_by_uuid: unsafe extern "C" fn(*const c_char, *mut Handle) -> Status,
    parent_of_instance: unsafe extern "C" fn(Handle, *mut Handle) -> Status,
    utilization: unsafe extern "C" fn(Handle, *mut Utilization) -> Status,
    memory: unsafe extern "C" fn(Handle, *mut Memory) -> Status,
    fields: unsafe extern "C" fn(Handle, i32, *mut Field) -> Status,
    power: unsafe extern "C" fn(Handle, *mut u32) -> Status,
    clock: unsafe extern "C" fn(Handle, u32, *mut u32) -> Status,
    /// Only recent drivers have the first, and CUDA 13 deprecates the second.
    temperature: Option<unsafe extern "C" fn(Handle, *mut Temperature) -> Status>,
    old_temperature: Option<unsafe extern "C" fn(Handle, u32, *mut u32) -> Status>,
}

static NVML: LazyLock<Result<Nvml, String>> = LazyLock::new(Nvml::start);

impl Nvml {
    fn start() -> Result<Self, String> {
        let library = Library::open(Path::new("libnvidia-ml.so.1"))
            .map_err(|why| format!("NVML could not be loaded ({why})"))?;
        // SAFETY: the fields have the signatures that nvml.h gives these functions.
        let nvml = unsafe {
            Self {
                init: library.function(c"nvmlInit_v2")?,
                error_string: library.function(c"nvmlErrorString")?,
                handle_by_uuid: library.function(c"nvmlDeviceGetHandleByUUID")?,
                parent_of_instance: library
                    .function(c"nvmlDeviceGetDeviceHandleFromMigDeviceHandle")?,
                utilization: library.function(c"nvmlDeviceGetUtilizationRates")?,
                memory: library.function(c"nvmlDeviceGetMemoryInfo_v2")?,
                fields: library.function(c"nvmlDeviceGetFieldValues")?,
                power: library.function(c"nvmlDeviceGetPowerUsage")?,
                clock: library.function(c"nvmlDeviceGetClockInfo")?,
                temperature: library.function(c"nvmlDeviceGetTemperatureV").ok(),
                old_temperature: library.function(c"nvmlDeviceGetTemperature").ok(),
            }
        };
        // SAFETY: it takes no arguments.
        match unsafe { (nvml.init)() } {
            0 => Ok(nvml),
            // The toolkit's stub answers this too, and describes it with a page of text.
            DRIVER_NOT_LOADED => Err("NVML found no NVIDIA driver".to_owned()),
            status => Err(format!("NVML did not start ({})", nvml.describe(status))),
        }
    }

    fn describe(&self, status: Status) -> String {
        // SAFETY: it returns a constant string for any number.
        unsafe { text((self.error_string)(status)) }
    }

    fn find(&self, name: &str) -> Result<Handle, Status> {
        let (name, mut handle) = (format!("{name}\0"), null_mut());
        // SAFETY: the name ends in zero, and there is room for a handle.
        match unsafe { (self.handle_by_uuid)(name.as_ptr().cast(), &mut handle) } {
            0 => Ok(handle),
            status => Err(status),
        }
    }
}

pub struct Device {
    nvml: &'static Nvml,
    gpu: Handle,
    /// The MIG instance if there is one, which has memory but no sensors. Otherwise the GPU.
    memory_owner: Handle,
}

// SAFETY: NVML is thread-safe, and its handles belong to no thread.
unsafe impl Send for Device {}

impl Device {
    pub fn open(uuid: [u8; 16]) -> Result<Self, String> {
        let nvml = NVML.as_ref()?;
        let hex = format!("{:032x}", u128::from_be_bytes(uuid));
        let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
        let status = match nvml.find(&format!("GPU-{uuid}")) {
            Ok(gpu) => return Ok(Self { nvml, gpu, memory_owner: gpu }),
            Err(status) => status,
        };
        let instance = nvml
            .find(&format!("MIG-{uuid}"))
            .map_err(|_| format!("NVML could not open GPU-{uuid} ({})", nvml.describe(status)))?;
        // SAFETY: the handle is NVML's, and there is room for another.
        let parent = filled(null_mut(), |out| unsafe { (nvml.parent_of_instance)(instance, out) });
        Ok(Self { nvml, gpu: parent.unwrap_or(instance), memory_owner: instance })
    }

    fn utilization(&self) -> Option<Utilization> {
        // SAFETY: the handle is NVML's, and the structure is the header's.
        filled(Utilization::default(), |out| unsafe { (self.nvml.utilization)(self.gpu, out) })
    }

    fn memory_used(&self) -> Option<f64> {
        let memory = Memory { version: version_of::<Memory>(2), ..Memory::default() };
        // SAFETY: the handle is NVML's, and the structure is the header's.
        let memory = filled(memory, |out| unsafe { (self.nvml.memory)(self.memory_owner, out) })?;
        (memory.used != u64::MAX).then_some(memory.used as f64)
    }

    fn instant_milliwatts(&self) -> Option<f64> {
        let field = Field { id: FIELD_POWER_INSTANT, ..Field::default() };
        // SAFETY: the handle is NVML's, and there is room for the one field.
        let field = filled(field, |out| unsafe { (self.nvml.fields)(self.gpu, 1, out) })?;
        available(field.value[0])
            .filter(|_| field.status == 0 && field.value_type == TYPE_UNSIGNED_INT)
    }

    /// Recent GPUs average this over a second, which hides what a timeline should show.
    fn milliwatts(&self) -> Option<f64> {
        // SAFETY: the handle is NVML's, and there is room for the number.
        available(filled(0, |out| unsafe { (self.nvml.power)(self.gpu, out) })?)
    }

    fn temperature(&self) -> Option<f64> {
        let ask = self.nvml.temperature?;
        let answer =
            Temperature { version: version_of::<Temperature>(1), sensor: SENSOR_DIE, degrees: 0 };
        // SAFETY: the handle is NVML's, and the structure is the header's.
        let degrees = filled(answer, |out| unsafe { ask(self.gpu, out) })?.degrees;
        (degrees != -1).then_some(degrees.into())
    }

    fn old_temperature(&self) -> Option<f64> {
        let ask = self.nvml.old_temperature?;
        // SAFETY: the handle is NVML's, and there is room for the number.
        available(filled(0, |out| unsafe { ask(self.gpu, SENSOR_DIE, out) })?)
    }

    fn clock(&self, which: u32) -> Option<f64> {
        // SAFETY: the handle is NVML's, and there is room for the number.
        available(filled(0, |out| unsafe { (self.nvml.clock)(self.gpu, which, out) })?)
    }
}

impl Source for Device {
    fn name(&self) -> &'static str {
        "NVML"
    }

    fn read(&self, reading: &mut Reading) {
        let utilization = self.utilization();
        reading.fill(Metric::Busy, || available(utilization?.gpu));
        reading.fill(Metric::MemoryBusy, || available(utilization?.memory));
        reading.fill(Metric::MemoryUsed, || self.memory_used());
        reading.fill(Metric::Power, || Some(self.instant_milliwatts()? / 1e3));
        reading.fill(Metric::Power, || Some(self.milliwatts()? / 1e3));
        reading.fill(Metric::Temperature, || self.temperature());
        reading.fill(Metric::Temperature, || self.old_temperature());
        reading.fill(Metric::CoreClock, || self.clock(CLOCK_SM));
        reading.fill(Metric::MemoryClock, || self.clock(CLOCK_MEMORY));
    }
}

/// All ones is `NVML_VALUE_NOT_AVAILABLE`.
fn available(value: u32) -> Option<f64> {
    (value != u32::MAX).then_some(value.into())
}

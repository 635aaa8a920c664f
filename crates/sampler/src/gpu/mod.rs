//! Reads how busy, full and hot a GPU is. A [`Monitor`] opens a [`Gauge`] for each GPU of interest.
//!
//! The vendors' libraries are found at run time, so that one binary runs on any machine.

mod amd;
mod library;
mod metric;
mod nvml;

pub use metric::Metric;

use std::path::PathBuf;

/// A GPU, as the program's runtime knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// For a compute partition, the metrics are those of the GPU that it is a part of.
    Amd { kfd_node: u32 },
    /// The bytes are in the order that NVML prints them. For a MIG instance, the memory is its own
    /// and the other metrics are its parent's.
    Nvidia { uuid: [u8; 16] },
}

/// Opens gauges. Each vendor's library is loaded and started on first need, once for the process.
pub struct Monitor {
    sysfs: PathBuf,
}

impl Default for Monitor {
    fn default() -> Self {
        Self::with_sysfs("/sys")
    }
}

impl Monitor {
    /// Reads this folder in place of `/sys`.
    pub fn with_sysfs(folder: impl Into<PathBuf>) -> Self {
        Self { sysfs: folder.into() }
    }

    /// The error completes the sentence "GPU metrics are not recorded: ...".
    pub fn open(&mut self, gpu: Identity) -> Result<Gauge, String> {
        let sources = match gpu {
            Identity::Amd { kfd_node } => amd::open(&self.sysfs, kfd_node)?,
            Identity::Nvidia { uuid } => vec![answering(nvml::Device::open(uuid)?)?],
        };
        Ok(Gauge { sources })
    }
}

/// The metrics of one GPU.
pub struct Gauge {
    /// The best first, and never empty.
    sources: Vec<Box<dyn Source>>,
}

impl Gauge {
    /// "AMD SMI", "sysfs" or "NVML". Sysfs also stands in for any one metric that AMD SMI lacks.
    pub fn source(&self) -> &'static str {
        self.sources[0].name()
    }

    /// In the order of [`Metric::ALL`]. What is not available is absent, never zero.
    pub fn read(&mut self) -> Vec<(Metric, f64)> {
        let mut reading = Reading::default();
        for source in &self.sources {
            source.read(&mut reading);
        }
        reading.values().collect()
    }
}

/// One way to learn about one GPU.
trait Source: Send {
    fn name(&self) -> &'static str;
    fn read(&self, reading: &mut Reading);
}

/// Refuses a source that has nothing to say, so that the user learns why there are no metrics.
fn answering(source: impl Source + 'static) -> Result<Box<dyn Source>, String> {
    let mut reading = Reading::default();
    source.read(&mut reading);
    if reading.values().next().is_none() {
        return Err(format!("{} has no metrics for this GPU", source.name()));
    }
    Ok(Box::new(source))
}

/// What the sources have answered so far.
#[derive(Default)]
struct Reading([Option<f64>; Metric::ALL.len()]);

impl Reading {
    /// The first answer stands. Asking costs a trip to the driver, so later ones are not sought.
    fn fill(&mut self, metric: Metric, ask: impl FnOnce() -> Option<f64>) {
        let value = &mut self.0[metric as usize];
        *value = value.or_else(ask);
    }

    fn values(&self) -> impl Iterator<Item = (Metric, f64)> {
        Metric::ALL.into_iter().filter_map(|metric| Some((metric, self.0[metric as usize]?)))
    }
}

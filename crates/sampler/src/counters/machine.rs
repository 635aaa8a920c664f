//! The whole machine's counters, other users' work included.

use std::path::{Path, PathBuf};

use super::{Counter, Reading, Source};
use crate::procfs::{self, labelled};

const SECTOR_BYTES: f64 = 512.0;
/// RDMA ports count in words.
const RDMA_WORD_BYTES: f64 = 4.0;

pub struct Machine {
    root: PathBuf,
    frequencies: Vec<PathBuf>,
    rdma_ports: Vec<PathBuf>,
}

impl Machine {
    pub fn new(root: PathBuf) -> Self {
        let policies = entries(&root.join("sys/devices/system/cpu/cpufreq"));
        let frequencies = policies.map(|policy| policy.join("scaling_cur_freq")).collect();
        let adapters = entries(&root.join("sys/class/infiniband"));
        let rdma_ports = adapters.flat_map(|adapter| entries(&adapter.join("ports"))).collect();
        Self { root, frequencies, rdma_ports }
    }

    fn text(&self, path: &str) -> String {
        procfs::text(self.root.join(path)).unwrap_or_default()
    }

    /// Partitions, RAID arrays, bridges and bonds count the same bytes again.
    fn is_hardware(&self, class: &str, name: &str) -> bool {
        self.root.join("sys").join(class).join(name).join("device").exists()
    }

    fn read_cpus(&self, reading: &mut Reading) {
        let stat = self.text("proc/stat");
        let row = |name| stat.lines().find_map(|line| line.strip_prefix(name)).map(numbers);
        // In hundredths of a second, so the rate is a percentage.
        let busy = row("cpu ").and_then(|times| match times[..] {
            [user, nice, system, _idle, _io_wait, irq, soft_irq, ..] => {
                Some(user + nice + system + irq + soft_irq)
            }
            _ => None,
        });
        reading.total(Counter::CpuUse, busy, 1.0);
        reading.total(
            Counter::ContextSwitches,
            row("ctxt ").and_then(|it| it.first().copied()),
            1.0,
        );

        let kilohertz: Vec<u64> = self.frequencies.iter().filter_map(procfs::number).collect();
        reading.level(
            Counter::CpuFrequency,
            sum(kilohertz.iter().copied()),
            1e-3 / kilohertz.len() as f64,
        );
    }

    fn read_disks(&self, reading: &mut Reading) {
        let table = self.text("proc/diskstats");
        let disks: Vec<_> = (table.lines())
            .filter(|line| {
                line.split_whitespace().nth(2).is_some_and(|it| self.is_hardware("block", it))
            })
            .map(numbers)
            .collect();
        reading.total(Counter::DiskRead, column(&disks, 4), SECTOR_BYTES);
        reading.total(Counter::DiskWritten, column(&disks, 8), SECTOR_BYTES);
    }

    fn read_networks(&self, reading: &mut Reading) {
        let table = self.text("proc/net/dev");
        let rows = table.lines().filter_map(|line| line.trim_start().split_once(':'));
        let (hardware, others): (Vec<_>, Vec<_>) = rows
            .filter(|&(name, _)| name != "lo")
            .partition(|(name, _)| self.is_hardware("class/net", name));
        // A container sees only its own virtual interface.
        let counted = if hardware.is_empty() { others } else { hardware };
        let interfaces: Vec<_> = counted.into_iter().map(|(_, row)| numbers(row)).collect();
        reading.total(Counter::NetworkReceived, column(&interfaces, 0), 1.0);
        reading.total(Counter::NetworkSent, column(&interfaces, 8), 1.0);

        for (counter, file) in
            [(Counter::RdmaReceived, "port_rcv_data"), (Counter::RdmaSent, "port_xmit_data")]
        {
            let words = self
                .rdma_ports
                .iter()
                .filter_map(|port| procfs::number(port.join("counters").join(file)));
            reading.total(counter, sum(words), RDMA_WORD_BYTES);
        }
    }
}

impl Source for Machine {
    fn read(&mut self, reading: &mut Reading) {
        self.read_cpus(reading);
        self.read_disks(reading);
        self.read_networks(reading);
        let memory = self.text("proc/meminfo");
        let used =
            || labelled(&memory, "MemTotal")?.checked_sub(labelled(&memory, "MemAvailable")?);
        reading.level(Counter::MemoryUsed, used(), 1024.0);
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Other words are left out.
fn numbers(line: &str) -> Vec<u64> {
    line.split_whitespace().flat_map(str::parse).collect()
}

fn column(rows: &[Vec<u64>], index: usize) -> Option<u64> {
    sum(rows.iter().filter_map(|row| row.get(index).copied()))
}

/// `None` if there is nothing to add.
fn sum(values: impl Iterator<Item = u64>) -> Option<u64> {
    values.reduce(u64::saturating_add)
}

//! Goes from a KFD node, which is how ROCm names a GPU, to the PCI device that has the sensors.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct PciAddress {
    pub domain: u32,
    /// Eight bits of bus, five of device and three of function.
    pub location: u16,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [bus, rest] = self.location.to_be_bytes();
        write!(f, "{:04x}:{bus:02x}:{:02x}.{}", self.domain, rest >> 3, rest & 7)
    }
}

pub struct Place {
    pub address: PciAddress,
    /// Where the driver keeps the device's files. It may not exist.
    pub folder: PathBuf,
}

pub fn locate(sysfs: &Path, node: u32) -> Result<Place, String> {
    let path = sysfs.join(format!("class/kfd/kfd/topology/nodes/{node}/properties"));
    let properties = std::fs::read_to_string(&path)
        .map_err(|error| format!("{} could not be read ({error})", path.display()))?;
    let get = |key: &str| {
        let value = properties.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
        value?.trim().parse::<u32>().ok()
    };
    let (Some(1..), Some(location), Some(minor)) =
        (get("simd_count"), get("location_id"), get("drm_render_minor"))
    else {
        return Err(format!("{} does not describe a GPU", path.display()));
    };

    // The driver adds a compute partition's number to its location: in the top four bits, or in
    // place of the function. A virtual function is a device in its own right, a partition is not.
    let stated = PciAddress { domain: get("domain").unwrap_or(0), location: location as u16 };
    let whole = PciAddress { location: stated.location & !7, ..stated };
    let on_the_bus = [stated, whole]
        .map(|address| Place { address, folder: sysfs.join(format!("bus/pci/devices/{address}")) })
        .into_iter()
        .find(|place| place.folder.exists());
    // The render node is second best, because that of a partition leads to no sensors.
    Ok(on_the_bus.unwrap_or_else(|| Place {
        address: stated,
        folder: sysfs.join(format!("class/drm/renderD{minor}/device")),
    }))
}

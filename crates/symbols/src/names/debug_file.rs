//! Finds a stripped module's separate debug file, in the places where GDB looks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gimli::Reader;

use crate::elf::Elf;
use crate::module::Module;

/// `own` is the module's file, if that can still be used.
pub fn find(module: &Module, own: Option<&Elf>, root: &Path) -> Option<Elf> {
    let build_id = own.map_or(&module.build_id, |own| &own.build_id);
    by_build_id(build_id, root).or_else(|| by_link(own?, &module.path, root))
}

fn by_build_id(build_id: &[u8], root: &Path) -> Option<Elf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let path = root.join(format!(".build-id/{first:02x}/{rest}.debug"));
    Elf::open(&path).filter(|found| found.build_id == build_id)
}

fn by_link(own: &Elf, path: &Path, root: &Path) -> Option<Elf> {
    let link = own.section(".gnu_debuglink")?;
    let link = link.to_slice().ok()?;
    let (name, crc) = link.split_last_chunk()?;
    let name = OsStr::from_bytes(name.split(|&byte| byte == 0).next()?);

    // A library is loaded through a symbolic link, and its debug file lies beside the target.
    let path = path.canonicalize().ok()?;
    let folder = path.parent()?;
    let folders = [folder, &folder.join(".debug"), &root.join(folder.strip_prefix("/").ok()?)];
    // The checksum costs a pass over the whole file, so a build id is preferred.
    let is_same_build = |found: &Elf| match own.build_id.is_empty() {
        true => found.crc() == Some(u32::from_le_bytes(*crc)),
        false => found.build_id == own.build_id,
    };
    folders
        .iter()
        .filter_map(|folder| Elf::open(&folder.join(name)))
        .find(|found| found.stamp() != own.stamp() && is_same_build(found))
}

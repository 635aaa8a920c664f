//! The library that the kernel maps into every process. It has no file, so this process's own is
//! copied into one. Programs that poll the clock spend much of their time there.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;

use nix::sys::memfd::{MFdFlags, memfd_create};

/// Stands for the path of that library, as it does in `/proc/PID/maps`.
pub const VDSO: &str = "[vdso]";

pub fn copy() -> Option<File> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.ends_with(VDSO))?;
    let (start, end) = line.split(' ').next()?.split_once('-')?;
    let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
    let mut image = vec![0; (end - start) as usize];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut image, start).ok()?;
    let mut file = File::from(memfd_create("vdso", MFdFlags::MFD_CLOEXEC).ok()?);
    file.write_all(&image).ok()?;
    Some(file)
}

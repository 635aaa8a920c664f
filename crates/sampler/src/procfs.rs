//! Reads `/proc` and `/sys`. A process may leave at any moment, so every answer may be absent.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Names in these files are bytes, and need not be UTF-8.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

pub fn number<T: FromStr>(path: impl AsRef<Path>) -> Option<T> {
    text(path)?.trim().parse().ok()
}

/// One of the `kernel.*` settings.
pub fn setting(name: &str) -> Option<i64> {
    number(format!("/proc/sys/kernel/{name}"))
}

/// The last number on the line `name: ...`.
pub fn labelled(text: &str, name: &str) -> Option<u64> {
    let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    line.split_whitespace().rev().find_map(|word| word.parse().ok())
}

/// `task` is a process or a thread.
pub fn status(task: u32, name: &str) -> Option<u64> {
    labelled(&text(format!("/proc/{task}/status"))?, name)
}

/// What a process or thread takes its id to be, which differs if it is in a container of its own.
pub fn own_id(task: u32) -> u32 {
    status(task, "NSpid").map_or(task, |id| id as u32)
}

/// The fields of `/proc/PID/stat`, by their numbers in the manual.
pub fn stat<const N: usize>(pid: u32, numbers: [usize; N]) -> Option<[u64; N]> {
    let stat = text(format!("/proc/{pid}/stat"))?;
    // The second field is the name, in brackets, and may hold anything.
    let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
    let values = numbers.iter().map(|number| fields.get(number - 3)?.parse().ok());
    values.collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub fn threads(pid: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn thread_name(pid: u32, tid: u32) -> String {
    let name = text(format!("/proc/{pid}/task/{tid}/comm")).unwrap_or_default();
    name.strip_suffix('\n').unwrap_or(&name).to_owned()
}

/// These processes and all below them, each once, and never this one.
pub fn with_descendants(roots: &[u32]) -> Vec<u32> {
    let (mut found, mut waiting) = (Vec::new(), roots.to_vec());
    while let Some(pid) = waiting.pop() {
        if found.contains(&pid) || pid == std::process::id() {
            continue;
        }
        found.push(pid);
        for tid in threads(pid) {
            let children = text(format!("/proc/{pid}/task/{tid}/children")).unwrap_or_default();
            waiting.extend(children.split_whitespace().flat_map(str::parse::<u32>));
        }
    }
    found
}

/// Executable memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Code {
    pub addresses: Range<u64>,
    pub offset: u64,
    /// Zero if there is no file.
    pub inode: u64,
    pub path: PathBuf,
}

pub fn code(pid: u32) -> Vec<Code> {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let parse = |line: &[u8]| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut next = || str::from_utf8(fields.next()?).ok();
        let (start, end) = next()?.split_once('-')?;
        next().filter(|permissions| permissions.contains('x'))?;
        let (offset, _device, inode) = (next()?, next()?, next()?);
        Some(Code {
            addresses: hex(start)?..hex(end)?,
            offset: hex(offset)?,
            inode: inode.parse().ok()?,
            path: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into(),
        })
    };
    maps.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

pub fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}

/// The SP and PC of a thread that is asleep in the kernel; `None` if it runs, could run or is gone.
pub fn blocked_at(pid: u32, tid: u32) -> std::io::Result<Option<(u64, u64)>> {
    let call = fs::read_to_string(format!("/proc/{pid}/task/{tid}/syscall"))?;
    let mut words = call.split_whitespace().rev().map(hex);
    let (pc, sp) = (words.next().flatten(), words.next().flatten());
    Ok(sp.zip(pc).filter(|&(sp, _)| sp != 0))
}

pub fn online_cpus() -> Option<Vec<u32>> {
    let mut cpus = Vec::new();
    for span in text("/sys/devices/system/cpu/online")?.trim().split(',') {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        cpus.extend(first.parse::<u32>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

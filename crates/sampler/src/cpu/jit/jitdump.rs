//! `jit-PID.dump`, as LLVM writes it for Julia. The format is that of the kernel's
//! `tools/perf/Documentation/jitdump-specification.txt`.

use super::Compiled;

/// The file's header begins with this, where a record has its kind.
const MAGIC: u32 = 0x4a69_5444;
const CODE_LOAD: u32 = 0;
const SMALLEST_RECORD: usize = 16;

/// Returns how many bytes were whole records.
pub fn parse(bytes: &[u8], mut add: impl FnMut(Compiled)) -> usize {
    let mut rest = bytes;
    while let Some((kind, record)) = first_record(rest) {
        if kind == CODE_LOAD
            && let Some(compiled) = code_load(record)
        {
            add(compiled);
        }
        rest = &rest[record.len()..];
    }
    bytes.len() - rest.len()
}

fn first_record(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let number = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let kind = number(0)?;
    let size = number(if kind == MAGIC { 8 } else { 4 })? as usize;
    Some((kind, bytes.get(..size).filter(|_| size >= SMALLEST_RECORD)?))
}

fn code_load(record: &[u8]) -> Option<Compiled> {
    let number = |at: usize| Some(u64::from_le_bytes(*record.get(at..)?.first_chunk()?));
    let name = record.get(56..)?.split(|&byte| byte == 0).next()?;
    Some(Compiled {
        start: number(32)?,
        size: number(40)?,
        name: String::from_utf8_lossy(name).into(),
    })
}

//! Reads another process's memory, without stopping it.
//!
//! `/proc/PID/mem` is not used: led astray by a stale pointer, it would read a GPU's registers.

use std::io::IoSliceMut;

use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

const PAGE: u64 = 4096;

/// Fills the buffer as far as the memory goes.
pub fn read(pid: u32, address: u64, buffer: &mut [u8]) -> Result<&[u8], Errno> {
    let remote = [RemoteIoVec { base: address as usize, len: buffer.len() }];
    let count =
        process_vm_readv(Pid::from_raw(pid as i32), &mut [IoSliceMut::new(buffer)], &remote)?;
    Ok(&buffer[..count])
}

/// Reads each page once. That saves system calls, and a structure cannot change between its fields.
pub struct Snapshot {
    pid: u32,
    pages: FxHashMap<u64, Box<[u8]>>,
    pub was_refused: bool,
}

impl Snapshot {
    pub fn of(pid: u32) -> Self {
        Self { pid, pages: FxHashMap::default(), was_refused: false }
    }

    pub fn forget(&mut self) {
        self.pages.clear();
    }

    pub fn word(&mut self, base: u64, offset: u64) -> Option<u64> {
        self.array(base, offset).map(u64::from_le_bytes)
    }

    pub fn array<const N: usize>(&mut self, base: u64, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(base.checked_add(offset)?, &mut bytes).map(|()| bytes)
    }

    pub fn bytes(&mut self, base: u64, offset: u64, count: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; count as usize];
        self.fill(base.checked_add(offset)?, &mut bytes).map(|()| bytes)
    }

    fn fill(&mut self, mut address: u64, mut buffer: &mut [u8]) -> Option<()> {
        while !buffer.is_empty() {
            let piece = &self.page(address - address % PAGE)?[(address % PAGE) as usize..];
            let (filled, rest) = buffer.split_at_mut(piece.len().min(buffer.len()));
            filled.copy_from_slice(&piece[..filled.len()]);
            address = address.checked_add(filled.len() as u64)?;
            buffer = rest;
        }
        Some(())
    }

    fn page(&mut self, address: u64) -> Option<&[u8]> {
        if !self.pages.contains_key(&address) {
            let mut page = vec![0; PAGE as usize];
            if let Err(error) = read(self.pid, address, &mut page) {
                self.was_refused |= error == Errno::EPERM;
                return None;
            }
            self.pages.insert(address, page.into());
        }
        Some(&self.pages[&address])
    }
}

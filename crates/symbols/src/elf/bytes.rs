//! A section's bytes for gimli, each page read when it is first touched.
//!
//! A large library has tens of megabytes of unwind tables and gigabytes of DWARF, of which a
//! profile needs little. This is as lazy as a mapping, but a failed read is an error, not a signal.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use gimli::{Error, LittleEndian, Reader, ReaderOffsetId, Result};

use super::file::StableFile;

const PAGE: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Bytes {
    pages: Arc<Pages>,
    start: usize,
    end: usize,
}

#[derive(Default)]
struct Pages {
    slots: Vec<OnceLock<Box<[u8]>>>,
    size: usize,
    /// The file and offset from which empty slots are filled.
    source: Option<(Arc<StableFile>, u64)>,
}

impl Pages {
    #[cold]
    fn load(&self, index: usize) -> Result<&[u8]> {
        let (file, offset) = self.source.as_ref().ok_or(Error::Io)?;
        let mut page = vec![0; PAGE.min(self.size - index * PAGE)];
        file.read_at(&mut page, offset + (index * PAGE) as u64)?;
        Ok(self.slots[index].get_or_init(|| page.into()))
    }
}

impl Bytes {
    pub(super) fn in_file(file: &Arc<StableFile>, offset: u64, size: u64) -> Option<Self> {
        offset.checked_add(size).filter(|&end| end <= file.size())?;
        let size = size as usize;
        let slots = vec![OnceLock::new(); size.div_ceil(PAGE)];
        Some(Self::whole(Pages { slots, size, source: Some((Arc::clone(file), offset)) }))
    }

    /// Memory grows with what the stream yields, since a damaged `size` may be anything.
    pub(super) fn from_stream(mut stream: impl Read, size: u64) -> Option<Self> {
        let size = size as usize;
        let mut slots = Vec::new();
        for start in (0..size).step_by(PAGE) {
            let mut page = vec![0; PAGE.min(size - start)];
            stream.read_exact(&mut page).ok()?;
            slots.push(OnceLock::from(page.into_boxed_slice()));
        }
        // Decompressors verify their checksum on reaching the end.
        (stream.read(&mut [0]).ok()? == 0).then(|| Self::whole(Pages { slots, size, source: None }))
    }

    fn whole(pages: Pages) -> Self {
        Self { start: 0, end: pages.size, pages: Arc::new(pages) }
    }

    /// The text that starts at `offset` in a string table.
    pub fn string_at(&self, offset: usize) -> Result<String> {
        let mut rest = self.clone();
        rest.skip(offset)?;
        Ok(rest.read_null_terminated_slice()?.to_string_lossy()?.into_owned())
    }

    /// From `position`, which is before the end, to the end of its page or of these bytes.
    #[inline]
    fn piece(&self, position: usize) -> Result<&[u8]> {
        let index = position / PAGE;
        let page = match self.pages.slots[index].get() {
            Some(page) => page,
            None => self.pages.load(index)?,
        };
        Ok(&page[position % PAGE..PAGE.min(self.end - index * PAGE)])
    }

    #[inline]
    fn require(&self, count: usize) -> Result<()> {
        if count <= self.len() { Ok(()) } else { Err(Error::UnexpectedEof(self.offset_id())) }
    }
}

impl Reader for Bytes {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.end - self.start
    }

    fn empty(&mut self) {
        self.start = self.end;
    }

    fn truncate(&mut self, count: usize) -> Result<()> {
        self.require(count).map(|()| self.end = self.start + count)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    // Ids only serve to word gimli's error messages, which nobody is shown.
    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start as u64)
    }

    fn lookup_offset_id(&self, _: ReaderOffsetId) -> Option<usize> {
        None
    }

    fn find(&self, byte: u8) -> Result<usize> {
        let mut passed = 0;
        loop {
            self.require(passed + 1)?;
            let piece = self.piece(self.start + passed)?;
            match piece.iter().position(|&other| other == byte) {
                Some(index) => return Ok(passed + index),
                None => passed += piece.len(),
            }
        }
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        self.require(count).map(|()| self.start += count)
    }

    fn split(&mut self, count: usize) -> Result<Self> {
        let start = self.start;
        self.skip(count)?;
        Ok(Self { pages: Arc::clone(&self.pages), start, end: self.start })
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = vec![0; self.len()];
        self.clone().read_slice(&mut bytes)?;
        Ok(bytes.into())
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        String::from_utf8(self.to_slice()?.into()).map(Cow::Owned).map_err(|_| Error::BadUtf8)
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Ok(String::from_utf8_lossy(&self.to_slice()?).into_owned().into())
    }

    #[inline]
    fn read_u8(&mut self) -> Result<u8> {
        self.require(1)?;
        let byte = self.piece(self.start)?[0];
        self.start += 1;
        Ok(byte)
    }

    fn read_slice(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        self.require(buffer.len())?;
        while !buffer.is_empty() {
            let piece = self.piece(self.start)?;
            let (filled, rest) = buffer.split_at_mut(piece.len().min(buffer.len()));
            filled.copy_from_slice(&piece[..filled.len()]);
            self.start += filled.len();
            buffer = rest;
        }
        Ok(())
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Bytes({}..{})", self.start, self.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_cross_pages_and_stop_at_the_end() {
        let mut data = vec![b'a'; 2 * PAGE + 10];
        data[2 * PAGE + 2] = 0;
        data[PAGE - 2..PAGE + 2].copy_from_slice(b"wxyz");
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [b"header", &data[..], b"\0"].concat()).unwrap();
        let file = Arc::new(StableFile::open(file.path()).unwrap());
        let size = data.len() as u64;

        for bytes in [Bytes::in_file(&file, 6, size), Bytes::from_stream(&data[..], size)] {
            let mut bytes = bytes.unwrap();
            assert_eq!(bytes.string_at(1).unwrap().as_bytes(), &data[1..2 * PAGE + 2]);
            assert!(bytes.string_at(2 * PAGE + 3).is_err());
            assert_eq!(bytes.split(PAGE - 2).unwrap().to_slice().unwrap(), &data[..PAGE - 2]);
            assert_eq!(bytes.read_u32().unwrap().to_le_bytes(), *b"wxyz");
            bytes.truncate(3).unwrap();
            assert!(bytes.read_u32().is_err());
        }
        assert!(Bytes::in_file(&file, 8, size).is_none());
        assert!(Bytes::from_stream(&data[..], u64::MAX).is_none());
    }
}

//! Reads a loaded ELF object in place. `dlsym` cannot serve here: it needs a handle, and opening
//! one would run the library's constructors out of turn.

use crate::arch;
use crate::fields::Fields;
use libc::{Elf64_Phdr, Elf64_Sym, c_int, c_void, dl_phdr_info};
use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicUsize;

const DT_NEEDED: i64 = 1;
const DT_PLTRELSZ: i64 = 2;
const DT_HASH: i64 = 4;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_SONAME: i64 = 14;
const DT_JMPREL: i64 = 23;
const DT_RELR: i64 = 36;
const DT_GNU_HASH: i64 = 0x6fff_fef5;
const NT_GNU_BUILD_ID: u32 = 3;

#[repr(C)]
struct Dynamic {
    tag: i64,
    value: usize,
}

#[repr(C)]
struct Rela {
    offset: usize,
    info: u64,
    addend: i64,
}

/// The program or a library. It is valid until that is unloaded, which cannot happen while a
/// library is being initialised.
#[derive(Clone, Copy)]
pub struct Object {
    pub base: usize,
    path: *const c_char,
    pub segments: &'static [Elf64_Phdr],
    /// How many objects the process had loaded and unloaded when this one was found.
    pub changes: u64,
}

impl Object {
    /// The first object, in load order, that is `wanted`.
    pub fn find(mut wanted: impl FnMut(&Self) -> bool) -> Option<Self> {
        type Search<'a> = (&'a mut dyn FnMut(&Object) -> bool, Option<Object>);
        unsafe extern "C" fn visit(
            info: *mut dl_phdr_info,
            _: usize,
            search: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes an object, and passes back the pointer from `find`.
            let (info, (wanted, found)) = unsafe { (&*info, &mut *search.cast::<Search>()) };
            // SAFETY: the headers are part of the loaded object.
            let segments = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
            let object = Object {
                base: info.dlpi_addr as usize,
                path: info.dlpi_name,
                segments,
                changes: info.dlpi_adds + info.dlpi_subs,
            };
            *found = crate::guest::contain(|| wanted(&object)).unwrap_or(false).then_some(object);
            found.is_some().into()
        }
        let mut search: Search = (&mut wanted, None);
        super::settled::between_forks(&mut || {
            // SAFETY: `visit` expects just this type.
            unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        });
        search.1
    }

    pub fn all() -> Vec<Self> {
        let mut objects = Vec::new();
        Self::find(|object| {
            objects.push(*object);
            false
        });
        objects
    }

    pub fn containing(address: usize) -> Option<Self> {
        Self::find(|object| object.contains(address))
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segment(libc::PT_LOAD, address).is_some()
    }

    /// The segment of this kind that holds the address.
    pub fn segment(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        let offset = address.wrapping_sub(self.base) as u64;
        self.segments
            .iter()
            .find(|s| s.p_type == kind && offset.wrapping_sub(s.p_vaddr) < s.p_memsz)
    }

    /// Empty for the program.
    pub fn path(&self) -> &'static CStr {
        // SAFETY: the loader keeps the string for as long as the object.
        unsafe { CStr::from_ptr(self.path) }
    }

    /// The address of a symbol that this object itself defines.
    pub fn address_of(&self, name: &CStr) -> Option<usize> {
        // SAFETY: `symbol` returns an entry of the symbol table.
        self.symbol(name)
            .map(|symbol| self.base.wrapping_add(unsafe { (*symbol).st_value } as usize))
    }

    /// The symbol table's entry for a symbol that this object itself defines.
    pub fn symbol(&self, name: &CStr) -> Option<*const Elf64_Sym> {
        let symbols = self.table(DT_SYMTAB)? as *const Elf64_Sym;
        let strings = self.table(DT_STRTAB)?;
        // SAFETY: the dynamic linker follows these same tables for every look-up.
        unsafe {
            let matches = |index: &u32| {
                let symbol = &*symbols.add(*index as usize);
                symbol.st_shndx != 0 && string(strings, symbol.st_name as usize) == name
            };
            let index = match self.table(DT_GNU_HASH) {
                Some(table) => gnu_chain(table as *const u32, name).find(matches),
                // The older kind of table begins with the number of symbols; such objects are rare.
                None => (0..*(self.table(DT_HASH)? as *const u32).add(1)).find(matches),
            };
            Some(symbols.add(index? as usize))
        }
    }

    /// The libraries that this object was linked against.
    pub fn needed(&self) -> impl Iterator<Item = &'static CStr> {
        let strings = self.table(DT_STRTAB);
        // SAFETY: the value of such an entry is an offset into the string table.
        self.entries(DT_NEEDED).filter_map(move |offset| Some(unsafe { string(strings?, offset) }))
    }

    /// The name by which other objects need this one.
    pub fn soname(&self) -> Option<&'static CStr> {
        let (strings, offset) = (self.table(DT_STRTAB)?, self.entries(DT_SONAME).next());
        let file = || {
            let path = self.path().to_bytes_with_nul();
            CStr::from_bytes_with_nul(path.rsplit(|&byte| byte == b'/').next()?).ok()
        };
        // SAFETY: the value of such an entry is an offset into the string table.
        offset.map(|offset| unsafe { string(strings, offset) }).or_else(file)
    }

    /// Where the dynamic linker stores the addresses of symbols.
    pub fn bound_words(&self) -> impl Iterator<Item = usize> {
        self.bindings().map(|rela| self.base + rela.offset)
    }

    /// The same words, each with the name of its symbol.
    pub fn imports(&self) -> impl Iterator<Item = (&'static CStr, usize)> {
        let tables = self.table(DT_SYMTAB).zip(self.table(DT_STRTAB));
        self.bindings().filter_map(move |rela| {
            let (symbols, strings) = tables?;
            // SAFETY: the high half of `info` is an index into the symbol table.
            let name = unsafe {
                let symbol = (symbols as *const Elf64_Sym).add((rela.info >> 32) as usize);
                string(strings, (*symbol).st_name as usize)
            };
            Some((name, self.base + rela.offset))
        })
    }

    /// Every word that holds an address, if the object lists them all.
    pub fn relocated_words(&self) -> Option<impl Iterator<Item = usize>> {
        let is_listed = self.base != 0 && self.entries(DT_RELR).next().is_none();
        is_listed.then(|| self.relocations().map(|rela| self.base + rela.offset))
    }

    fn bindings(&self) -> impl Iterator<Item = &'static Rela> {
        self.relocations().filter(|rela| arch::SYMBOL_RELOCATIONS.contains(&(rela.info as u32)))
    }

    fn relocations(&self) -> impl Iterator<Item = &'static Rela> {
        let list = |table, size| {
            let count = self.entries(size).next()? / size_of::<Rela>();
            // SAFETY: the dynamic section gives the table's place and size.
            Some(unsafe { slice::from_raw_parts(self.table(table)? as *const Rela, count) })
        };
        [list(DT_RELA, DT_RELASZ), list(DT_JMPREL, DT_PLTRELSZ)].into_iter().flatten().flatten()
    }

    /// From the lowest loaded byte to the highest.
    pub fn addresses(&self) -> Range<u64> {
        let loaded = || self.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let start = loaded().map(|segment| segment.p_vaddr).min().unwrap_or(0);
        let end = loaded().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
        start.wrapping_add(self.base as u64)..end.wrapping_add(self.base as u64)
    }

    /// The words that stay writable, in so many `bytes` from the start of each segment.
    pub fn variables(
        &self,
        bytes: fn(&Elf64_Phdr) -> u64,
    ) -> impl Iterator<Item = &'static [AtomicUsize]> {
        let is_data = |it: &&Elf64_Phdr| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W != 0;
        self.segments.iter().filter(is_data).map(move |segment| {
            let sealed = self.segment(libc::PT_GNU_RELRO, self.base + segment.p_vaddr as usize);
            let start =
                sealed.map_or(segment.p_vaddr, |it| it.p_vaddr + it.p_memsz).next_multiple_of(8);
            let count = (segment.p_vaddr + bytes(segment)).saturating_sub(start) as usize / 8;
            // SAFETY: the words are aligned, and in a loaded segment.
            unsafe { slice::from_raw_parts((self.base + start as usize) as *const _, count) }
        })
    }

    pub fn build_id(&self) -> Option<&'static [u8]> {
        self.notes(b"GNU\0", NT_GNU_BUILD_ID).next()
    }

    /// The contents of the notes of one type. The name of their `owner` ends with a zero byte.
    pub fn notes(&self, owner: &[u8], kind: u32) -> impl Iterator<Item = &'static [u8]> {
        let start = |notes: &Elf64_Phdr| self.base.wrapping_add(notes.p_vaddr as usize);
        let loaded = self.segments.iter().filter(move |segment| {
            segment.p_type == libc::PT_NOTE && self.contains(start(segment))
        });
        loaded.flat_map(move |notes| {
            // SAFETY: the segment is loaded.
            let bytes = unsafe { slice::from_raw_parts(start(notes) as _, notes.p_memsz as usize) };
            let aligned = |offset: usize| offset.next_multiple_of(notes.p_align.max(4) as usize);
            let mut rest = Fields(bytes);
            std::iter::from_fn(move || {
                loop {
                    let name = 12..12 + rest.u32(0)? as usize;
                    let contents = aligned(name.end)..aligned(name.end) + rest.u32(4)? as usize;
                    let (note, is_of_kind) = (rest.0, rest.u32(8)? == kind);
                    rest = rest.from(aligned(contents.end));
                    if is_of_kind && note.get(name)? == owner {
                        return note.get(contents);
                    }
                }
            })
        })
    }

    fn entries(&self, tag: i64) -> impl Iterator<Item = usize> {
        let section = self.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC);
        let entries = section.map_or(&[][..], |section| {
            let first = (self.base + section.p_vaddr as usize) as *const Dynamic;
            // SAFETY: the segment is loaded, and is an array of entries.
            unsafe { slice::from_raw_parts(first, section.p_memsz as usize / size_of::<Dynamic>()) }
        });
        let entries = entries.iter().take_while(|entry| entry.tag != 0);
        entries.filter(move |entry| entry.tag == tag).map(|entry| entry.value)
    }

    /// glibc makes these addresses absolute, except in a read-only dynamic section.
    fn table(&self, tag: i64) -> Option<usize> {
        let value = self.entries(tag).next()?;
        Some(if self.contains(value) { value } else { self.base.wrapping_add(value) })
    }
}

/// # Safety
/// `offset` is that of a string in the loaded string table at `strings`.
unsafe fn string(strings: usize, offset: usize) -> &'static CStr {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr((strings + offset) as *const c_char) }
}

/// The indexes of the symbols that share the name's bucket.
///
/// # Safety
/// `table` is a loaded `DT_GNU_HASH` table.
unsafe fn gnu_chain(table: *const u32, name: &CStr) -> impl Iterator<Item = u32> {
    let hash = name
        .to_bytes()
        .iter()
        .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    // SAFETY: the table is a header of four words, a filter of 64-bit words, buckets and chains.
    unsafe {
        let [buckets, first_symbol, filter_words, _] = *table.cast::<[u32; 4]>();
        let bucket_list = table.add(4 + 2 * filter_words as usize);
        let chains = bucket_list.add(buckets as usize);
        let first = hash.checked_rem(buckets).map(|bucket| *bucket_list.add(bucket as usize));
        // The low bit of a chain's word marks its last symbol.
        std::iter::successors(first.filter(|&index| index >= first_symbol.max(1)), move |&index| {
            (*chains.add((index - first_symbol) as usize) & 1 == 0).then_some(index + 1)
        })
    }
}

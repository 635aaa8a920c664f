//! Where the two binary interfaces differ. Cray's, Intel's and MVAPICH's is that of MPICH.

use crate::fields::Fields;
use crate::loader::Object;
use std::ffi::c_int;

/// A pointer in Open MPI, and an `int` in MPICH.
pub type Handle = u64;

pub const ANY_TAG: c_int = -1;
/// Room for either kind of status.
pub type StatusSpace = [u64; 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    OpenMpi,
    Mpich,
}

pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    pub bytes: u64,
    pub is_cancelled: bool,
}

impl Abi {
    /// Each `mpi.h` compiles that symbol into programs, so no release can drop it.
    pub fn of(library: &Object) -> Option<Self> {
        let signs = [(c"ompi_mpi_comm_world", Self::OpenMpi), (c"MPIR_Dup_fn", Self::Mpich)];
        signs.into_iter().find_map(|(name, abi)| library.symbol(name).map(|_| abi))
    }

    fn either<T>(self, open_mpi: T, mpich: T) -> T {
        if self == Self::OpenMpi { open_mpi } else { mpich }
    }

    /// The upper half of a register that holds an `int` can be anything.
    pub fn handle(self, word: u64) -> Handle {
        self.either(word, (word as u32).into())
    }

    pub fn handle_bytes(self) -> usize {
        self.either(8, 4)
    }

    pub fn status_bytes(self) -> usize {
        self.either(24, 20)
    }

    pub fn any_source(self) -> c_int {
        self.either(-1, -2)
    }

    pub fn ignored_status(self) -> u64 {
        self.either(0, 1)
    }

    pub fn in_place(self) -> u64 {
        self.either(1, u64::MAX)
    }

    /// The one error after which a receive has still taken its message.
    pub fn is_truncation(self, error: c_int) -> bool {
        self.either(error == 15, error & 0x7f == 14)
    }

    pub fn status(self, fields: Fields) -> Option<Status> {
        let int = |offset| fields.u32(offset).map(|bits| bits as c_int);
        Some(match self {
            Self::OpenMpi => Status {
                source: int(0)?,
                tag: int(4)?,
                is_cancelled: int(12)? != 0,
                bytes: fields.u64(16)?,
            },
            Self::Mpich => Status {
                bytes: u64::from(fields.u32(0)?) | u64::from(fields.u32(4)? >> 1) << 32,
                is_cancelled: int(4)? & 1 != 0,
                source: int(8)?,
                tag: int(12)?,
            },
        })
    }
}

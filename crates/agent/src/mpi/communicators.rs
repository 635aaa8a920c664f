//! Gives each communicator an id that all its members arrive at by themselves.
//!
//! Handles differ from rank to rank. But the members of a communicator make it together, so they
//! agree on its parent, on who they are, and on how many such they have made before.

use super::STATE;
use super::abi::Handle;
use super::library::Library;
use super::table::{Action, Parameter};
use super::visit::Visit;
use crate::argument::Value;
use crate::names::{Name, mix};
use crate::thread;
use spanwise_wire::record::Record;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

const NO_PARENT: u64 = 0;
const WORLD: u64 = 1;
const SELF: u64 = 2;
/// Ids are this short so that a person can compare them, and a JSON reader hold them.
const ID_BITS: u32 = 48;

pub struct Communicator {
    pub id: u64,
    pub group: Arc<Group>,
    /// How many collectives have begun.
    pub collectives: AtomicU64,
}

pub struct Group {
    /// This process's, in the group and in the world.
    pub rank: u32,
    pub world_rank: u32,
    /// The world's ranks of those that it can address: of the remote group, if it `is_inter`.
    pub peers: Vec<c_int>,
    pub is_inter: bool,
    /// The same on both sides of an intercommunicator.
    hash: u64,
}

#[derive(Default)]
pub struct Known {
    by_handle: BTreeMap<Handle, Arc<Communicator>>,
    /// How many have been made, by parent and hash of the members.
    made: BTreeMap<(u64, u64), u64>,
}

impl Communicator {
    /// `None` for a wildcard, for `MPI_PROC_NULL` and for a process of another world.
    pub fn peer(&self, rank: c_int) -> Option<u32> {
        u32::try_from(*self.group.peers.get(usize::try_from(rank).ok()?)?).ok()
    }
}

impl Known {
    pub fn get(&self, handle: Handle) -> Option<Arc<Communicator>> {
        self.by_handle.get(&handle).cloned()
    }

    fn insert(&mut self, handle: Handle, id: u64, group: Arc<Group>) {
        let communicator = Communicator { id, group, collectives: AtomicU64::new(0) };
        self.by_handle.insert(handle, Arc::new(communicator));
    }
}

pub fn label(id: u64) -> Value<'static> {
    match id {
        WORLD => Value::Text(Name::new(b"MPI_COMM_WORLD")),
        SELF => Value::Text(Name::new(b"MPI_COMM_SELF")),
        _ => Value::Address(id),
    }
}

/// After `MPI_Init`.
pub fn begin(library: &Library) -> Option<()> {
    let predefined = library.find_predefined()?;
    let (world_rank, size) = (library.rank(predefined.world)?, library.size(predefined.world)?);
    let group = |rank, peers: Vec<c_int>| {
        Arc::new(Group { rank, world_rank, hash: hash(&peers), peers, is_inter: false })
    };
    let known = &mut STATE.lock().communicators;
    known.insert(predefined.world, WORLD, group(world_rank, (0..size as c_int).collect()));
    known.insert(predefined.own, SELF, group(0, vec![world_rank as c_int]));
    thread::with(|thread| thread.write(Record::Rank { rank: world_rank, size })).map(drop)
}

pub fn create(visit: &mut Visit) -> Option<()> {
    let library = visit.call.library;
    let none = library.predefined.get()?.no_communicator;
    let handle = visit.call.handle_at(Parameter::NewCommunicator, 0).filter(|&new| new != none)?;
    let group = match visit.call.function.action {
        // That of `MPI_Comm_idup` may not be asked about yet.
        Action::Duplicate => Arc::clone(&visit.communicator.as_ref()?.group),
        _ => Arc::new(group_of(library, handle)?),
    };
    let parent = visit.communicator.as_ref().map_or(NO_PARENT, |parent| parent.id);
    let known = &mut STATE.lock().communicators;
    let made = known.made.entry((parent, group.hash)).or_default();
    *made += 1;
    let id = mix(mix(parent, group.hash), *made) >> (64 - ID_BITS);
    known.insert(handle, id, group);
    visit.results.new_communicator = Some(id);
    Some(())
}

/// Before the call, after which another thread may be given the same handle.
pub fn free(visit: &mut Visit) {
    let Some(handle) = visit.call.handle_at(Parameter::OldCommunicator, 0) else { return };
    let state = &mut *STATE.lock();
    visit.communicator = state.communicators.get(handle);
    let Some(freed) = visit.communicator.as_ref().filter(|freed| freed.id > SELF) else { return };
    state.communicators.by_handle.remove(&handle);
    let made = &mut state.communicators.made;
    while let Some((&key, _)) = made.range((freed.id, 0)..=(freed.id, u64::MAX)).next() {
        made.remove(&key);
    }
    // Requests outlive their communicator, and still need its counts.
    if Arc::strong_count(freed) == 1 {
        state.matcher.forget(freed.id);
    }
}

fn group_of(library: &Library, handle: Handle) -> Option<Group> {
    let (rank, is_inter) = (library.rank(handle)?, library.is_inter(handle)?);
    let local = library.members(handle, false)?;
    let (world_rank, local_hash) = (u32::try_from(*local.get(rank as usize)?).ok()?, hash(&local));
    let peers = if is_inter { library.members(handle, true)? } else { local };
    Some(Group { rank, world_rank, hash: local_hash.wrapping_add(hash(&peers)), peers, is_inter })
}

fn hash(members: &[c_int]) -> u64 {
    members.iter().fold(0, |hash, &member| mix(hash, member as u64))
}

//! Puts the agent's variables back into an environment that the program has emptied or replaced,
//! as `env -i` and `subprocess.run(env=...)` do.

use crate::{guest, loader, session};
use spanwise_wire::handshake::SOCKET_VARIABLE;
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::OnceLock;

/// A list of strings that ends with a null pointer.
pub type Strings = *const *const c_char;

const PRELOAD: &[u8] = b"LD_PRELOAD=";
/// The new environment is built on the stack. One that does not fit is left as it is.
const MAX_VARIABLES: usize = 1024;
const MAX_PRELOAD: usize = 4096;

struct Ours {
    agent: &'static CStr,
    socket: CString,
    /// The vendors' own ways of loading a tool.
    injections: [CString; 2],
}

static OURS: OnceLock<Ours> = OnceLock::new();

pub fn remember() -> Option<()> {
    let (agent, socket) = (loader::agent_path()?, session::socket_name()?);
    let entry = |name: &CStr, value: &CStr| {
        CString::new([name.to_bytes(), b"=", value.to_bytes()].concat()).ok()
    };
    let injections =
        [entry(c"NVTX_INJECTION64_PATH", agent)?, entry(c"CUDA_INJECTION64_PATH", agent)?];
    OURS.set(Ours { agent, socket: entry(SOCKET_VARIABLE, socket)?, injections }).ok()
}

/// Calls `start` with `environment`, or with a copy of it that loads the agent.
///
/// # Safety
/// `environment` is null or a list of strings.
pub unsafe fn with_agent(environment: Strings, start: impl FnOnce(Strings) -> c_int) -> c_int {
    // SAFETY: the caller's promise; the list is not read past its null pointer.
    let entries = (0..).map_while(move |index| unsafe {
        let entry = *environment.as_ref().map(|_| &*environment.add(index))?;
        (!entry.is_null()).then(|| CStr::from_ptr(entry))
    });
    match OURS.get() {
        Some(ours) if guest::unnoticed(|| ours.should_mend(entries.clone())) == Some(true) => {
            ours.start_mended(entries, environment, start)
        }
        _ => start(environment),
    }
}

impl Ours {
    fn should_mend<'a>(&self, entries: impl Iterator<Item = &'a CStr> + Clone) -> bool {
        // Another value is a nested recorder's or, if empty, the way to opt out.
        let elsewhere =
            find(entries.clone(), &self.socket).is_some_and(|entry| entry != &*self.socket);
        let whole =
            self.missing(entries.clone()).next().is_none() && self.is_preloaded(preloads(entries));
        // Where the agent cannot be read, as after `chroot`, the loader would print an error.
        // SAFETY: the path is a string.
        !elsewhere && !whole && unsafe { libc::access(self.agent.as_ptr(), libc::R_OK) } == 0
    }

    fn missing<'a>(
        &self,
        entries: impl Iterator<Item = &'a CStr> + Clone,
    ) -> impl Iterator<Item = &CString> {
        self.injections
            .iter()
            .chain([&self.socket])
            .filter(move |ours| find(entries.clone(), ours).is_none())
    }

    fn is_preloaded(&self, preloads: &[u8]) -> bool {
        preloads.split(|byte| b": ".contains(byte)).any(|path| path == self.agent.to_bytes())
    }

    /// Not inlined, so that only the rare case needs this much stack.
    #[inline(never)]
    fn start_mended<'a>(
        &self,
        entries: impl Iterator<Item = &'a CStr> + Clone,
        original: Strings,
        start: impl FnOnce(Strings) -> c_int,
    ) -> c_int {
        let theirs = preloads(entries.clone());
        let agent = if self.is_preloaded(theirs) { b"" } else { self.agent.to_bytes() };
        let colon: &[u8] = if agent.is_empty() || theirs.is_empty() { b"" } else { b":" };
        let mut preload = [0; MAX_PRELOAD];
        let mut list = [std::ptr::null(); MAX_VARIABLES];
        let kept = entries
            .clone()
            .filter(|entry| !entry.to_bytes().starts_with(PRELOAD))
            .map(CStr::as_ptr);
        let added = self.missing(entries).map(|entry| entry.as_ptr());
        let fits =
            fill(&mut preload, [PRELOAD, agent, colon, theirs].into_iter().flatten().copied())
                && fill(&mut list, kept.chain(added).chain([preload.as_ptr().cast()]));
        start(if fits { list.as_ptr() } else { original })
    }
}

/// The entry for the same variable as `ours`.
fn find<'a>(mut entries: impl Iterator<Item = &'a CStr>, ours: &CStr) -> Option<&'a CStr> {
    let name = ours.to_bytes().split_inclusive(|&byte| byte == b'=').next()?;
    entries.find(|entry| entry.to_bytes().starts_with(name))
}

fn preloads<'a>(entries: impl Iterator<Item = &'a CStr>) -> &'a [u8] {
    entries.filter_map(|entry| entry.to_bytes().strip_prefix(PRELOAD)).last().unwrap_or_default()
}

/// Returns whether the items fit, with the buffer's last place left as the terminator.
fn fill<T>(buffer: &mut [T], mut items: impl Iterator<Item = T>) -> bool {
    let room = buffer.len() - 1;
    buffer[..room].iter_mut().zip(&mut items).for_each(|(slot, item)| *slot = item);
    items.next().is_none()
}

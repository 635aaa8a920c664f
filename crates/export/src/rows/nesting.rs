//! Finds each event's parent: the span around it on its thread, or the call that launched it.

use super::Place;
use rustc_hash::FxHashMap;
use spanwise_trace::{Entry, Kind, LinkKind, Nanos, Recent, TrackId, TrackKind};

/// As many calls as the reader remembers.
const REMEMBERED: usize = 1 << 18;

/// `T` is what the caller wants to know of a parent.
pub struct Nesting<T> {
    /// With their ends, outermost first.
    open: FxHashMap<(usize, TrackId), Vec<(Nanos, T)>>,
    /// By the number of their entry.
    calls: Recent<u64, T, REMEMBERED>,
}

impl<T> Default for Nesting<T> {
    fn default() -> Self {
        Self { open: FxHashMap::default(), calls: Recent::default() }
    }
}

impl<T: Copy> Nesting<T> {
    /// Entries must come in the reader's order.
    pub fn parent(&mut self, Entry { file, track, event, links, .. }: &Entry) -> Option<T> {
        if event.kind.is_gpu_work() {
            let launch = links.iter().find(|link| link.kind == LinkKind::Launch)?;
            return self.calls.get(&launch.from.number?).copied();
        }
        let open = self.open.get_mut(&(*file, *track))?;
        while open.pop_if(|(end, _)| *end <= event.start).is_some() {}
        if open.last()?.0 < event.end {
            // Spans that only overlap would otherwise keep the ended ones under them for ever.
            open.retain(|(end, _)| *end > event.start);
        }
        open.iter().rfind(|(end, _)| *end >= event.end).map(|&(_, parent)| parent)
    }

    /// Makes the entry a possible parent of later ones.
    pub fn enter(&mut self, Entry { number, file, track, event, .. }: &Entry, at: &Place, own: T) {
        if event.kind == Kind::Call && event.correlation != 0 {
            self.calls.insert(*number, own);
        }
        // On any other track, one span inside another is only chance.
        if matches!(at.kind, TrackKind::Thread { .. }) && event.duration() > 0 {
            self.open.entry((*file, *track)).or_default().push((event.end, own));
        }
    }
}

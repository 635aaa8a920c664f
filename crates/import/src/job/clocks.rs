//! Places recordings that do not say when they were made. AMD's times count from the host's boot.

use super::find::folder_of;
use crate::output::Imported;
use crate::vocabulary::UNKNOWN_HOST;
use spanwise_trace::{Accuracy, Alignment, Nanos};
use std::collections::BTreeMap;

/// Recordings of one host keep their distances. Other hosts' are made to start with the first,
/// and for those this returns a warning.
pub fn align(recordings: &mut [Imported]) -> Option<String> {
    // The same choice as `Trace` makes.
    let reference =
        recordings.iter().min_by_key(|one| one.file.catalog.recording.real_time == 0)?;
    let (home, anchored_source) =
        (machine(reference), is_anchored(reference).then_some(reference.source));
    let mut spans = BTreeMap::<_, (Nanos, Nanos)>::new();
    for one in &*recordings {
        let (start, end) = (one.file.catalog.recording.start, one.end);
        let span = spans.entry(machine(one)).or_insert((start, end));
        *span = (span.0.min(start), span.1.max(end));
    }
    let (home_start, home_end) = spans[&home];
    let clock = reference.file.catalog.recording.clock.clone();
    let mut moved = 0;
    for one in recordings.iter_mut().filter(|one| !is_anchored(one)) {
        let machine = machine(one);
        let (start, end) = spans[&machine];
        // Where the host is not known, times that overlap are taken to be from one clock. And a
        // PyTorch trace that was cut off before its base time has that of its fellows.
        let may_be_home = !machine.is_host || !home.is_host || anchored_source == Some(one.source);
        if machine != home && !(may_be_home && start <= home_end && home_start <= end) {
            let shift = home_start as i64 - start as i64;
            one.file.alignment = Alignment::level(shift, Accuracy::default());
            moved += 1;
        }
        one.file.catalog.recording.clock.clone_from(&clock);
    }
    (moved > 0).then(|| {
        format!("Files that share no clock with the first, and are made to start when it does: {moved}. Times within each are exact.")
    })
}

/// Recordings with the same are on one clock.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Machine {
    /// A host, or else a folder.
    name: String,
    is_host: bool,
    clock: String,
}

fn machine(one: &Imported) -> Machine {
    let recording = &one.file.catalog.recording;
    let is_host = recording.host != UNKNOWN_HOST;
    let name = if is_host {
        recording.host.clone()
    } else {
        folder_of(&one.file.path).display().to_string()
    };
    Machine { name, is_host, clock: recording.clock.clone() }
}

fn is_anchored(one: &Imported) -> bool {
    one.file.catalog.recording.real_time != 0
}

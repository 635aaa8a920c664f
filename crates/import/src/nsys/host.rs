//! The tables of what threads did: calls, and NVTX markers.

use super::{Reader, pid, tid, time, times};
use crate::problem::Result;
use crate::vocabulary::RANGES_TRACK;
use rustc_hash::FxHashMap;
use spanwise_trace::{Event, Flags, Kind, TrackId, Value};

/// Each with the column of its names.
const CALLS: [(&str, &str); 8] = [
    ("CUPTI_ACTIVITY_KIND_RUNTIME", "nameId"),
    ("CUBLAS_EVENTS", "nameId"),
    ("CUDNN_EVENTS", "nameId"),
    ("OSRT_API", "nameId"),
    ("MPI_P2P_EVENTS", "textId"),
    ("MPI_COLLECTIVES_EVENTS", "textId"),
    ("MPI_START_WAIT_EVENTS", "textId"),
    ("MPI_OTHER_EVENTS", "textId"),
];

/// Values of `eventType`.
const MARK: u64 = 34;
const THREAD_NAME: u64 = 39;
const PUSH_POP: u64 = 59;
const START_END: u64 = 60;
const NEW_DOMAIN: u64 = 75;

impl Reader<'_> {
    pub(super) fn calls(&mut self) -> Result<()> {
        for (table, name) in CALLS {
            let mut previous = None;
            self.database.for_each(
                table,
                &format!("start end globalTid {name}? correlationId?"),
                |row| {
                    // MPI_Waitall has a row for each of its requests.
                    let identity = Some([0, 1, 2, 3, 4].map(|index| row.number(index)));
                    if std::mem::replace(&mut previous, identity) == identity {
                        return Ok(());
                    }
                    let track = self.thread(row.number(2));
                    let event = self
                        .out
                        .event(Kind::Call, without_version(&self.strings.get(row.number(3))));
                    self.out.add(track, times(&row), Event { correlation: row.number(4), ..event })
                },
            )?;
        }
        Ok(())
    }

    /// These come last, because a range that was never closed ends with the last event.
    pub(super) fn markers(&mut self) -> Result<()> {
        let columns = "start end globalTid eventType text? textId? domainId? int64Value? uint64Value? \
            int32Value? uint32Value? doubleValue? floatValue?";
        let mut domains = FxHashMap::default();
        let mut unfinished = Vec::new();
        for filter in ["=", "<>"].map(|test| format!("WHERE eventType {test} {NEW_DOMAIN}")) {
            self.database.for_each_with("NVTX_EVENTS", columns, "", &filter, |row| {
                let text = row
                    .integer(5)
                    .map_or(row.text(4), |id| self.strings.get(id as u64))
                    .into_owned();
                let (name, details) = split_operator(&text);
                let name = self.out.name(name);
                let (domain, mut track) =
                    ((pid(row.number(2)), row.number(6)), self.thread(row.number(2)));
                let value = domains.get(&domain).copied().unwrap_or(0);
                let (mut event, mut times) =
                    (Event { name, value, ..Event::default() }, times(&row));
                match row.number(3) {
                    MARK => (event.kind, times) = (Kind::Mark, time(&row, 0).zip(time(&row, 0))),
                    PUSH_POP => {}
                    START_END => {
                        let process = self.process(row.number(2));
                        track = self.out.named_track(process, RANGES_TRACK);
                    }
                    other => {
                        match other {
                            NEW_DOMAIN => _ = domains.insert(domain, u64::from(name.0)),
                            THREAD_NAME => self.out.places.rename(track, name),
                            _ => {}
                        }
                        return Ok(());
                    }
                }
                if times.is_none() {
                    unfinished.push((track, time(&row, 0), event));
                    return Ok(());
                }
                let whole = (7..11).find_map(|index| row.integer(index)).map(Value::Signed);
                let real = || {
                    (11..13)
                        .find_map(|index| row.real(index))
                        .map(|real| Value::Float(real.to_bits()))
                };
                if let Some(payload) = whole.or_else(real) {
                    self.out.arg("payload", payload);
                }
                if !details.is_empty() {
                    self.out.text_arg("details", details);
                }
                self.out.add(track, times, event)
            })?;
        }
        let latest = self.out.span().map_or(0, |(_, end)| end);
        unfinished.into_iter().try_for_each(|(track, start, event)| {
            let times = start.map(|start| (start, latest.max(start)));
            self.out.add(track, times, Event { flags: Flags::UNFINISHED, ..event })
        })
    }

    fn thread(&mut self, global: u64) -> TrackId {
        let process = self.process(global);
        self.out.places.thread(process, tid(global))
    }
}

/// CUPTI adds the version of CUDA that brought the function in, as in `cudaMemcpy_v3020`.
fn without_version(name: &str) -> &str {
    let is_version =
        |digits: &str| digits.len() >= 4 && digits.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once("_v").filter(|(_, digits)| is_version(digits)).map_or(name, |(name, _)| name)
}

/// PyTorch's `emit_nvtx` puts serial numbers after an operator's name, so no two would add up.
fn split_operator(text: &str) -> (&str, &str) {
    let is_serial = |rest: &str| rest.starts_with("seq = ") || rest.starts_with("op_id = ");
    let end = text.match_indices(", ").map(|(at, _)| at).find(|at| is_serial(&text[at + 2..]));
    end.map_or((text, ""), |end| (&text[..end], &text[end + 2..]))
}

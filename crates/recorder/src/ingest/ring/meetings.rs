//! Chooses the few collectives and messages by which readers align clocks.
//!
//! Recorders never talk to each other, yet a meeting is of use only if both sides keep it. Each
//! keeps the lowest ids of each period, which are nearly the same everywhere. Periods grow with the
//! run, so that a day of it leaves about twelve thousand meetings.

use spanwise_trace::{Meeting, Nanos};
use std::collections::BinaryHeap;

const SHORTEST_PERIOD: Nanos = 250_000_000;
/// A period is this part of the time so far.
const PARTS: u32 = 16;
/// Of each sort in a period; twice as many at first, which is all that a short run has.
const KEPT: usize = 32;

#[derive(Default)]
pub struct Meetings {
    /// Apart, or the many messages would crowd out the collectives, which reach further.
    collectives: BinaryHeap<Meeting>,
    messages: BinaryHeap<Meeting>,
    first: Option<Nanos>,
    period_end: Option<Nanos>,
    periods: u32,
}

impl Meetings {
    pub fn add_collective(&mut self, meeting: Meeting) {
        let room = self.open_period(meeting);
        keep_lowest(&mut self.collectives, meeting, room);
    }

    pub fn add_message(&mut self, meeting: Meeting) {
        let room = self.open_period(meeting);
        keep_lowest(&mut self.messages, meeting, room);
    }

    /// The number and meetings of a period that has ended by `now`.
    pub fn take_ended(&mut self, now: Nanos) -> Option<(u32, Vec<Meeting>)> {
        self.period_end.take_if(|end| *end <= now)?;
        self.periods += 1;
        Some((self.periods, self.collectives.drain().chain(self.messages.drain()).collect()))
    }

    /// Returns how many the period keeps.
    fn open_period(&mut self, meeting: Meeting) -> usize {
        let time = meeting.arrived.max(meeting.left);
        let age = time.saturating_sub(*self.first.get_or_insert(time));
        self.period_end.get_or_insert(time + SHORTEST_PERIOD.max(age / Nanos::from(PARTS)));
        if self.periods < PARTS { 2 * KEPT } else { KEPT }
    }
}

fn keep_lowest(kept: &mut BinaryHeap<Meeting>, meeting: Meeting, room: usize) {
    if kept.len() < room {
        kept.push(meeting);
    } else if let Some(mut highest) = kept.peek_mut().filter(|highest| meeting < **highest) {
        *highest = meeting;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn two_recorders_keep_few_of_a_days_meetings_and_mostly_the_same() {
        let kept = |lag: Nanos| {
            let (mut meetings, mut ids) = (Meetings::default(), BTreeSet::new());
            for number in 0..864_000 {
                let time = 1 + number * 100_000_000;
                let meeting = Meeting { id: Meeting::id(1, number), arrived: time, left: time };
                meetings.add_collective(meeting);
                let ended = meetings.take_ended(time + lag).unwrap_or_default().1;
                ids.extend(ended.iter().map(|meeting| meeting.id));
            }
            ids
        };
        let (one, other) = (kept(0), kept(150_000_000));
        assert!((3_000..6_000).contains(&one.len()), "{}", one.len());
        assert!(one.intersection(&other).count() > one.len() * 3 / 4);
    }
}

//! Finds the shift of one clock from what its meetings with an aligned clock prove.
//!
//! Nobody leaves before the other arrives, which limits the shift from above and from below. The
//! limits are tight only where the one who arrives is the later. If one rank is always late they
//! stay far apart, and the choice between them falls to the fact that all leave at about one time.

use super::region::{Line, Region, value_at};
use crate::Nanos;

/// NTP steers a clock by no more than this.
const MAX_DRIFT: f64 = 500e-6;
/// Far beyond any gap between two limits, and small enough for a float to keep nanoseconds.
const REACH: f64 = 1e14;
/// Limits this close need no help from guesses.
const TIGHT: f64 = 25e3;
/// How well NTP keeps real-time clocks together.
const REAL_TIME_ERROR: f64 = 1e6;
/// A clock's rate wanders, so a longer stretch is fitted in halves if it has the limits for that.
const LONGEST_PIECE: Nanos = 60_000_000_000;
const SHORTEST_PIECE: Nanos = 100_000_000;
const FEWEST_LIMITS: usize = 8;
const FEWEST_EXITS: usize = 6;
/// A limit that is missed by less shows only the grain of the clocks.
const GRAIN: f64 = 1e3;

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    AtLeast,
    AtMost,
    /// Both left a collective, which took one of its members as little as this.
    About(Nanos),
}

/// What is known of the shift at one of the clock's own times.
#[derive(Clone, Copy)]
pub struct Clue {
    pub time: Nanos,
    pub shift: i64,
    pub relation: Relation,
}

pub struct Fit {
    pub knots: Vec<(Nanos, i64)>,
    pub error: Nanos,
    pub bound: Nanos,
    pub span: Nanos,
}

/// A straight piece, whose values count from a base.
struct Piece {
    from: Nanos,
    to: Nanos,
    line: Line,
    error: f64,
    bound: f64,
    /// By how much the line misses a limit.
    miss: f64,
}

/// `None` unless there are limits on both sides. `by_real_time` is the shift that those clocks give.
pub fn fit(mut clues: Vec<Clue>, by_real_time: i64) -> Option<Fit> {
    clues.sort_unstable_by_key(|clue| clue.time);
    let Clue { time: from, shift: base, .. } = *clues.first().filter(|_| is_enough(&clues, 1))?;
    clues.iter_mut().for_each(|clue| clue.shift = clue.shift.saturating_sub(base));
    let (to, mut pieces) = (clues.last()?.time.max(from.checked_add(1)?), Vec::new());
    split(&clues, from, to, by_real_time.saturating_sub(base) as f64, &mut pieces);

    let (first, last) = (pieces.first()?, pieces.last()?);
    let mut knots = vec![first.continued(0.0, first.from.saturating_sub(first.to - first.from))];
    let mut widest_step = 0f64;
    for pair in pieces.windows(2) {
        let (before, after) = (pair[0].line[1], pair[1].line[0]);
        widest_step = widest_step.max((before - after).abs() / 2.0);
        knots.push((pair[1].from, before.midpoint(after)));
    }
    knots.push(last.continued(1.0, last.to.saturating_add(last.to - last.from)));
    knots.insert(1, (first.from, first.line[0]));
    knots.insert(knots.len() - 1, (last.to, last.line[1]));
    knots.dedup_by_key(|&mut (time, _)| time);
    // Nonsense in a file must not make time run backwards.
    let is_gentle = |pair: &[(Nanos, f64)]| pair[0].1 - pair[1].1 < (pair[1].0 - pair[0].0) as f64;
    let worst = |of: fn(&Piece) -> f64| {
        (pieces.iter().map(of).fold(0.0, f64::max) + widest_step).ceil() as Nanos
    };
    knots.windows(2).all(is_gentle).then(|| Fit {
        knots: knots
            .iter()
            .map(|&(time, shift)| (time, base.saturating_add(shift as i64)))
            .collect(),
        span: to - from,
        error: worst(|piece| piece.error + piece.miss),
        bound: worst(|piece| piece.bound + piece.miss),
    })
}

fn is_enough(clues: &[Clue], count: usize) -> bool {
    let has = |relation| clues.iter().filter(|clue| clue.relation == relation).count() >= count;
    has(Relation::AtLeast) && has(Relation::AtMost)
}

fn split(clues: &[Clue], from: Nanos, to: Nanos, by_real_time: f64, pieces: &mut Vec<Piece>) {
    let whole = Piece::new(clues, from, to, by_real_time);
    let (early, late) = clues.split_at(clues.len() / 2);
    let middle = late.first().map_or(to, |clue| clue.time);
    let should_split = whole.miss > GRAIN || to - from > LONGEST_PIECE;
    let can_split = (middle - from).min(to - middle) >= SHORTEST_PIECE
        && is_enough(early, FEWEST_LIMITS)
        && is_enough(late, FEWEST_LIMITS);
    if should_split && can_split {
        split(early, from, middle, by_real_time, pieces);
        split(late, middle, to, by_real_time, pieces);
    } else {
        pieces.push(whole);
    }
}

impl Piece {
    fn new(clues: &[Clue], from: Nanos, to: Nanos, by_real_time: f64) -> Self {
        let length = (to - from) as f64;
        let point = |clue: &Clue| ((clue.time - from) as f64 / length, clue.shift as f64);
        let limits = || {
            clues.iter().filter_map(|clue| match clue.relation {
                Relation::AtMost => Some((point(clue), 1.0)),
                Relation::AtLeast => Some((point(clue), -1.0)),
                Relation::About(_) => None,
            })
        };
        let mut allowed = Region::new(REACH, MAX_DRIFT * length);
        limits().for_each(|((place, limit), sign)| _ = allowed.cut(place, limit, sign));

        let width = |region: &Region| region.farthest_from(region.middle());
        let mut likely = allowed.clone();
        let by_exits = (width(&allowed) > TIGHT).then(|| exits(clues, point)).flatten();
        for (line, distance) in by_exits.into_iter().chain([([by_real_time; 2], REAL_TIME_ERROR)]) {
            if width(&likely) > distance {
                likely = likely.near(line, distance).unwrap_or(likely);
            }
        }
        let line = likely.middle();
        let misses = limits().map(|((place, limit), sign)| sign * (value_at(line, place) - limit));
        let (error, bound) = (likely.farthest_from(line), allowed.farthest_from(line));
        Self { from, to, line, error, bound, miss: misses.fold(0.0, f64::max) }
    }

    /// A knot beyond the end at `place`. A drift that is lost in the error is not continued.
    fn continued(&self, place: f64, time: Nanos) -> (Nanos, f64) {
        let is_clear = (self.line[1] - self.line[0]).abs() > 2.0 * self.error;
        let beyond = (time as f64 - self.from as f64) / (self.to - self.from) as f64;
        (time, value_at(self.line, if is_clear { beyond } else { place }))
    }
}

/// The line on which both leave collectives together, and how far off it may be. Medians, since a
/// rank that has lost its processor leaves late by any amount.
fn exits(clues: &[Clue], point: impl Fn(&Clue) -> (f64, f64)) -> Option<(Line, f64)> {
    let exit = |clue: &Clue| match clue.relation {
        Relation::About(duration) => Some((point(clue), duration)),
        _ => None,
    };
    let (points, durations): (Vec<_>, Vec<_>) = clues.iter().filter_map(exit).unzip();
    let (early, late) =
        (points.len() >= FEWEST_EXITS).then(|| points.split_at(points.len() / 2))?;
    let pairs = early.iter().zip(late).filter(|(early, late)| late.0 > early.0);
    let rise = median(pairs.map(|(early, late)| (late.1 - early.1) / (late.0 - early.0)))?;
    let start = median(points.iter().map(|(place, shift)| shift - rise * place))?;
    let line = [start, start + rise];
    let scatter =
        median(points.iter().map(|&(place, shift)| (shift - value_at(line, place)).abs()));
    // The same rank may always leave first, by about as long as the operation itself takes.
    Some((line, 2.0 * scatter? + *durations.iter().min()? as f64))
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

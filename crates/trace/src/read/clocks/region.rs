//! The straight lines that some limits allow.
//!
//! A line is a point: its values at the start and at the end of a stretch of time. A limit on its
//! value somewhere between cuts the plane in two, so what all limits allow is a convex polygon.

/// Its values at the start and at the end.
pub type Line = [f64; 2];

/// `place` runs from 0 at the start to 1 at the end.
pub fn value_at(line: Line, place: f64) -> f64 {
    line[0] + (line[1] - line[0]) * place
}

#[derive(Clone)]
pub struct Region(Vec<Line>);

impl Region {
    /// The lines within `reach` of zero that rise or fall by `rise` at most.
    pub fn new(reach: f64, rise: f64) -> Self {
        let corners = [(-reach, -rise), (reach, -rise), (reach, rise), (-reach, rise)];
        Self(corners.map(|(start, rise)| [start, start + rise]).into())
    }

    /// Keeps the lines that are at most `limit` at that place, or with a `sign` of -1 at least.
    /// If there are none, it changes nothing and returns false.
    pub fn cut(&mut self, place: f64, limit: f64, sign: f64) -> bool {
        let excess = |line: Line| sign * (value_at(line, place) - limit);
        match self.0.iter().filter(|&&corner| excess(corner) > 0.0).count() {
            0 => return true,
            outside if outside == self.0.len() => return false,
            _ => {}
        }
        let mut corners = Vec::with_capacity(self.0.len() + 1);
        for (&from, &to) in self.0.iter().zip(self.0.iter().cycle().skip(1)) {
            let (here, there) = (excess(from), excess(to));
            if here <= 0.0 {
                corners.push(from);
            }
            if (here <= 0.0) != (there <= 0.0) {
                let part = here / (here - there);
                corners.push([0, 1].map(|end| from[end] + (to[end] - from[end]) * part));
            }
        }
        self.0 = corners;
        true
    }

    /// The part within `distance` of the line, if there is one.
    pub fn near(&self, line: Line, distance: f64) -> Option<Self> {
        let mut near = self.clone();
        let cuts = [(0.0, 1.0), (0.0, -1.0), (1.0, 1.0), (1.0, -1.0)];
        cuts.into_iter()
            .all(|(place, sign)| near.cut(place, value_at(line, place) + sign * distance, sign))
            .then_some(near)
    }

    /// The line that is nearest to the farthest of the others. In a plane, it is inside.
    pub fn middle(&self) -> Line {
        [0, 1].map(|end| {
            let values = || self.0.iter().map(|corner| corner[end]);
            values().fold(f64::MAX, f64::min).midpoint(values().fold(f64::MIN, f64::max))
        })
    }

    /// How far any line of the region can be from this one.
    pub fn farthest_from(&self, line: Line) -> f64 {
        let distances = self.0.iter().flat_map(|corner| [0, 1].map(|end| corner[end] - line[end]));
        distances.map(f64::abs).fold(0.0, f64::max)
    }
}

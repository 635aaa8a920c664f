//! What a counter's values add up to.

use spanwise_trace::{Event, Nanos, varint};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Levels {
    pub count: u64,
    pub lowest: f64,
    pub highest: f64,
    pub last: f64,
    /// Each value times how long it stood.
    area: f64,
    from: Nanos,
    to: Nanos,
}

impl Levels {
    pub fn add(&mut self, events: &[Event]) {
        for (time, value) in events.iter().map(|event| (event.start, f64::from_bits(event.value))) {
            if self.count == 0 {
                *self = Self { lowest: value, highest: value, from: time, to: time, ..*self };
            }
            self.count = self.count.wrapping_add(1);
            (self.lowest, self.highest) = (self.lowest.min(value), self.highest.max(value));
            if time >= self.to {
                self.area += self.last * (time - self.to) as f64;
                (self.last, self.to) = (value, time);
            }
        }
    }

    /// Over the time from the first value to the last.
    pub fn mean(&self) -> f64 {
        if self.to > self.from { self.area / (self.to - self.from) as f64 } else { self.last }
    }

    pub fn save(&self, out: &mut Vec<u8>) {
        let floats = [self.lowest, self.highest, self.last, self.area].map(f64::to_bits);
        [self.count, self.from, self.to]
            .into_iter()
            .chain(floats)
            .for_each(|number| varint::put(out, number));
    }

    pub fn load(bytes: &mut &[u8]) -> Option<Self> {
        let (count, from, to) = (varint::take(bytes)?, varint::take(bytes)?, varint::take(bytes)?);
        let mut float = || varint::take(bytes).map(f64::from_bits);
        Some(Self {
            count,
            from,
            to,
            lowest: float()?,
            highest: float()?,
            last: float()?,
            area: float()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_weighs_each_value_by_how_long_it_stood() {
        let events = [(100, 8.0), (110, 2.0), (140, 5.0)].map(|(start, value): (_, f64)| Event {
            start,
            value: value.to_bits(),
            ..Event::default()
        });
        let (mut levels, mut saved) = (Levels::default(), Vec::new());
        levels.add(&events[..2]);
        levels.save(&mut saved);
        let mut levels = Levels::load(&mut &saved[..]).unwrap();
        levels.add(&events[2..]);
        assert_eq!(
            (levels.lowest, levels.highest, levels.last, levels.mean()),
            (2.0, 8.0, 5.0, 3.5)
        );
    }
}

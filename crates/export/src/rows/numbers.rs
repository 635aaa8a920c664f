//! Pids and tids for formats that have one space of them. They repeat on other hosts, in
//! containers and after an `exec`.

use rustc_hash::FxHashSet;

/// Above any that Linux gives out.
const FIRST_MADE_UP: u32 = 10_000_000;

#[derive(Default)]
pub struct Numbers {
    pids: FxHashSet<u32>,
    tids: FxHashSet<u32>,
    made_up: u32,
}

impl Numbers {
    /// The real one, unless it is taken.
    pub fn pid(&mut self, real: u32) -> u32 {
        if is_usable(real) && self.pids.insert(real) { real } else { self.make_up() }
    }

    /// The real one, unless there is none or it is taken.
    pub fn tid(&mut self, real: Option<u32>) -> u32 {
        real.filter(|&tid| is_usable(tid) && self.tids.insert(tid))
            .unwrap_or_else(|| self.make_up())
    }

    fn make_up(&mut self) -> u32 {
        self.made_up += 1;
        FIRST_MADE_UP + self.made_up
    }
}

fn is_usable(real: u32) -> bool {
    (1..FIRST_MADE_UP).contains(&real)
}

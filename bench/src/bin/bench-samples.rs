//! Usage: bench-samples ROUNDS. Works under 8 KB of live stack, by one of 256 call paths in turn, and
//! prints the time that took as JSON.

use std::hint::black_box;
use std::time::Instant;

const DEPTH: u32 = 32;
const FRAME_BYTES: usize = 256;
/// The innermost calls, each of which goes one of two ways.
const BRANCHING: u32 = 8;

#[inline(never)]
fn work(seed: u64) -> u64 {
    (0..50_000).fold(seed, |state, _| black_box(state ^ state << 13 ^ state >> 7))
}

/// `WAY` makes two functions of it.
#[inline(never)]
fn descend<const WAY: u64>(depth: u32, path: u64) -> u64 {
    let room = black_box([0u8; FRAME_BYTES]);
    let inner = match depth {
        0 => work(path),
        ..=BRANCHING if path >> (depth - 1) & 1 == 1 => descend::<1>(depth - 1, path),
        _ => descend::<2>(depth - 1, path),
    };
    inner.wrapping_add(WAY + u64::from(black_box(&room)[0]))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rounds: u64 = std::env::args().nth(1).ok_or("usage: bench-samples ROUNDS")?.parse()?;
    let start = Instant::now();
    (0..rounds).for_each(|path| _ = black_box(descend::<2>(DEPTH, path)));
    println!(r#"{{"s": {}}}"#, start.elapsed().as_secs_f64());
    Ok(())
}

//! Samples a command, and prints what that cost and what it yielded.
//!
//!     cargo run --release -p spanwise-sampler --example sampling_cost -- HZ COMMAND...

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::time::ClockId;
use spanwise_sampler::cpu::{Event, Frame, Options, Sampler};

#[derive(Debug, Default)]
struct Yield {
    samples: u64,
    frames: usize,
    cut: u64,
    with_python: u64,
    lost: u64,
    waits: u64,
    waits_with_stack: u64,
    waits_cut: u64,
}

impl Yield {
    fn add(&mut self, event: Event) {
        match event {
            Event::Sample(sample) => {
                let frames = sample.stack.frames;
                self.samples += 1;
                self.frames += frames.len();
                self.cut += u64::from(sample.stack.cut);
                self.with_python +=
                    u64::from(frames.iter().any(|it| matches!(it, Frame::Python { .. })));
            }
            Event::OffCpu(wait) => {
                self.waits += 1;
                self.waits_with_stack += u64::from(wait.stack.is_some());
                self.waits_cut += u64::from(wait.stack.is_some_and(|stack| stack.cut));
            }
            Event::Lost { count, .. } => self.lost += count,
            Event::Remark(remark) => eprintln!("{remark}"),
            _ => {}
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, hz, program, rest @ ..] = &arguments[..] else {
        return Err("usage: sampling_cost HZ COMMAND...".into());
    };
    let mut sampler = Sampler::for_children(Options { hz: hz.parse()?, ..Options::default() })?;
    let (start, mut found) = (Instant::now(), Yield::default());
    let mut child = Command::new(program).args(rest).spawn()?;
    while child.try_wait()?.is_none() {
        sampler.poll().into_iter().for_each(|event| found.add(event));
    }
    sampler.finish().into_iter().for_each(|event| found.add(event));

    let used = Duration::from(ClockId::CLOCK_PROCESS_CPUTIME_ID.now()?);
    let share = 100.0 * used.div_duration_f64(start.elapsed());
    let megabytes = getrusage(UsageWho::RUSAGE_SELF)?.max_rss() / 1024;
    eprintln!("{found:?}\nsampler: {used:.1?} of CPU, {share:.1}% of a core, {megabytes} MB");
    Ok(())
}

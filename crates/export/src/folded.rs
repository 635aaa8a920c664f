//! Folded stacks: a line for each stack, outermost function first, and then its samples.

use crate::Error;
use spanwise_analysis::profile::{Profile, Weight};
use spanwise_trace::{Trace, text};
use std::io::{BufWriter, Write};

pub fn samples_of(trace: &Trace) -> Result<Profile, Error> {
    Some(Profile::of_trace(trace, Weight::Samples)?)
        .filter(|profile| profile.total() > 0)
        .ok_or(Error::NoSamples)
}

pub fn write(trace: &Trace, out: &mut dyn Write) -> Result<u64, Error> {
    let (profile, mut out, mut path) = (samples_of(trace)?, BufWriter::new(out), Vec::new());
    for line in profile.tree() {
        path.truncate(line.depth);
        // The format has no escape for its separator.
        path.push(text::printable(&line.function.label()).replace(';', ":"));
        if line.own > 0 {
            writeln!(out, "{} {}", path.join(";"), line.own)?;
        }
    }
    out.flush()?;
    Ok(profile.total())
}

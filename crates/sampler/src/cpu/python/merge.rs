//! Puts Python frames in the place of the native frames that run them.
//!
//! It goes by stack addresses and not by symbols, which distributions strip, and which optimisers
//! split the interpreter loop among.

use spanwise_symbols::ModuleId;

use super::frames::Run;
use crate::cpu::Frame;
use crate::cpu::process::Placed;

/// Both lists, and the result, are innermost first.
pub fn merge(native: &[Placed], runs: Vec<Run<Frame>>, interpreter: ModuleId) -> Vec<Frame> {
    let mut runs = runs.into_iter().rev().peekable();
    let mut merged = Vec::with_capacity(native.len() * 2);
    let Some((&(outermost, outermost_sp), inner)) = native.split_last() else { return merged };
    // A native stack that is cut short does not reach these.
    while let Some(run) = runs.next_if(|run| run.anchor >= outermost_sp) {
        merged.extend(run.frames.into_iter().rev());
    }
    merged.push(outermost);
    let mut fits = true;
    for &(frame, sp) in inner.iter().rev() {
        let run = runs.next_if(|run| fits && run.anchor >= sp);
        // A run that lies in other code began after the sample, as did all that it has called.
        fits &= run.is_none() || is_in(frame, interpreter);
        match run.filter(|run| fits && !run.frames.is_empty()) {
            Some(run) => merged.extend(run.frames.into_iter().rev()),
            None => merged.push(frame),
        }
    }
    merged.reverse();
    merged
}

pub fn is_in(frame: Frame, wanted: ModuleId) -> bool {
    matches!(frame, Frame::Native { module, .. } if module == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::FunctionId;

    const LOOP: Frame = Frame::Native { module: ModuleId(0), address: 0 };
    const OTHER: Frame = Frame::Native { module: ModuleId(1), address: 0 };
    const NATIVE: [Placed; 4] = [(LOOP, 100), (OTHER, 200), (LOOP, 300), (OTHER, 400)];

    fn python(line: u32) -> Frame {
        Frame::Python { function: FunctionId(0), line }
    }

    fn merged(anchors: &[u64]) -> Vec<Frame> {
        let run = |&anchor: &u64| Run { anchor, frames: vec![python(anchor as u32), python(0)] };
        merge(&NATIVE, anchors.iter().map(run).collect(), ModuleId(0))
    }

    #[test]
    fn runs_replace_the_frames_that_hold_them() {
        assert_eq!(
            merged(&[150, 350]),
            [python(150), python(0), OTHER, python(350), python(0), OTHER]
        );
    }

    #[test]
    fn runs_that_began_after_the_sample_are_left_out() {
        let expected = [LOOP, OTHER, python(350), python(0), OTHER];
        assert_eq!(merged(&[50, 350]), expected);
        assert_eq!(merged(&[150, 250, 350]), expected);
    }

    #[test]
    fn runs_beyond_a_cut_come_last() {
        assert_eq!(merged(&[900]), [LOOP, OTHER, LOOP, OTHER, python(900), python(0)]);
    }
}

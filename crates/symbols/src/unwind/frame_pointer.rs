//! Finds the frame pointer of a blocked thread, for which the kernel gives only SP and PC.
//!
//! Ubuntu and Fedora build everything with frame pointers, so there every such stack would end in
//! libc. Taking the first word that looks like a return address will not do, since a frame's unused
//! space is full of old ones. So the word must lie where the prologue says, or follow a call to
//! this very function.

use super::cursor::Cursor;
use super::rule::Shape;
use crate::address_space::{AddressSpace, Frame};
use crate::arch::{self, Call};
use crate::module::Modules;

/// Of a longer function, only the start is examined.
const CODE_BYTES: usize = 4096;
/// Pushed arguments and realignment lower the stack pointer by this much more, at most.
const SLACK_BYTES: u64 = 64;
/// How far to look in a frame of varying size.
const SEARCH_BYTES: u64 = 32 << 10;

pub fn find(
    cursor: &Cursor,
    frame: Frame,
    shape: Shape,
    space: &AddressSpace,
    modules: &mut Modules,
) -> Option<u64> {
    let code = modules.tables(frame.module?).instructions::<CODE_BYTES>(shape.function);
    let length = CODE_BYTES.min(shape.length as usize);
    let height =
        code.and_then(|code| arch::frame_pointer_height(&code[..length], shape.saved_bytes));
    let start = cursor.address().wrapping_sub(frame.address).wrapping_add(shape.function);
    let mut call_at = |fp: u64| {
        let return_address = cursor.read(fp.checked_add(8)?)? & arch::ADDRESS_MASK;
        let call = space.locate(return_address.checked_sub(8)?);
        let code = modules.tables(call.module?).instructions(call.address)?;
        Some((return_address, arch::call_ending(code)?))
    };
    let slots = |from: u64, bytes: u64| (from..=from.saturating_add(bytes)).step_by(8);

    let expected = height.and_then(|height| cursor.sp().checked_add(height));
    expected.and_then(|fp| slots(fp, SLACK_BYTES).find(|&fp| call_at(fp).is_some())).or_else(|| {
        slots(cursor.sp(), SEARCH_BYTES).find(|&fp| {
            call_at(fp)
                .is_some_and(|(from, call)| call == Call::Direct(start.wrapping_sub(from) as i64))
        })
    })
}

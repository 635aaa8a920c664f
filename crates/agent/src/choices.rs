//! What the user chose to record.

use crate::session;
use spanwise_wire::control::Control;
use spanwise_wire::selection::Selection;
use std::sync::OnceLock;

pub struct Choices {
    pub domains: Selection,
    pub backtraces: Selection,
    control: &'static Control,
}

impl Choices {
    pub fn has(&self, option: u32) -> bool {
        self.control.has(option)
    }
}

/// `None` if no recorder is capturing this process.
pub fn get() -> Option<&'static Choices> {
    static CHOICES: OnceLock<Choices> = OnceLock::new();
    let control = session::shared()?.control;
    Some(CHOICES.get_or_init(|| Choices {
        domains: Selection(control.domains.get()),
        backtraces: Selection(control.backtraces.get()),
        control,
    }))
}

//! One row of call frame information, cut down to the registers that lead to a caller.

use gimli::{CfaRule, Encoding, Register, RegisterRule, UnwindContext, UnwindSection};

use crate::arch;
use crate::elf::Bytes;

pub type Fde = gimli::FrameDescriptionEntry<Bytes>;

pub enum Rule {
    /// The thread began here.
    Outermost,
    Step(Step),
}

pub struct Step {
    /// The canonical frame address, which is the caller's stack pointer.
    pub cfa: Place,
    pub return_address: Place,
    pub fp: Place,
    pub base: Place,
    /// The caller was interrupted, so its address is exact, and not a return address.
    pub is_signal_frame: bool,
    pub shape: Shape,
}

/// What helps to find a frame pointer that is not known.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The address of the function's first instruction.
    pub function: u64,
    pub length: u64,
    /// How far below the CFA the saved registers reach.
    pub saved_bytes: u64,
}

/// Where one of the caller's values is found.
pub enum Place {
    Unknown,
    /// It is this frame's register plus an offset.
    Register(Register, i64),
    /// It was saved at this offset from the CFA.
    Saved(i64),
    /// It was saved where the expression says.
    SavedAt(Box<Expression>),
    Computed(Box<Expression>),
}

pub struct Expression {
    pub code: gimli::Expression<Bytes>,
    pub encoding: Encoding,
}

impl Rule {
    pub fn read(
        section: &impl UnwindSection<Bytes>,
        bases: &gimli::BaseAddresses,
        fde: &Fde,
        address: u64,
    ) -> Option<Self> {
        let mut context = UnwindContext::new();
        let row = fde.unwind_info_for_address(section, bases, &mut context, address).ok()?;
        let return_address = fde.cie().return_address_register();
        if row.register(return_address) == Some(RegisterRule::Undefined) {
            return Some(Self::Outermost);
        }
        let expression = |expression: &gimli::UnwindExpression<usize>| {
            let code = expression.get(section).ok()?;
            Some(Box::new(Expression { code, encoding: fde.cie().encoding() }))
        };
        let place = |register| {
            Some(match row.register(register) {
                None | Some(RegisterRule::SameValue) => Place::Register(register, 0),
                Some(RegisterRule::Register(other)) => Place::Register(other, 0),
                Some(RegisterRule::Offset(offset)) => Place::Saved(offset),
                Some(RegisterRule::Expression(code)) => Place::SavedAt(expression(&code)?),
                Some(RegisterRule::ValExpression(code)) => Place::Computed(expression(&code)?),
                Some(_) => Place::Unknown,
            })
        };
        let depths = row.registers().filter_map(|(_, rule)| match rule {
            RegisterRule::Offset(offset) => Some(offset.unsigned_abs()),
            _ => None,
        });
        let shape = Shape {
            function: fde.initial_address(),
            length: fde.len(),
            saved_bytes: depths.max().unwrap_or(0),
        };
        Some(Self::Step(Step {
            shape,
            cfa: match row.cfa() {
                &CfaRule::RegisterAndOffset { register, offset } => {
                    Place::Register(register, offset)
                }
                CfaRule::Expression(code) => Place::Computed(expression(code)?),
            },
            return_address: place(return_address)?,
            fp: place(arch::FP)?,
            base: place(arch::BASE)?,
            is_signal_frame: fde.is_signal_trampoline(),
        }))
    }
}

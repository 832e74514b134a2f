//! The operations. Each does the work of one or a few of RustPython's instructions.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyStrInterned};
use rustpython_vm::bytecode::{BinaryOperator, ConvertValueOparg, Opcode};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{PyObjectRef, PyRef};

use super::attributes::Attribute;
use super::globals::Global;
use crate::interpreter::executor::values::formats::Format;

/// The variables come first. The temporaries after them stand for RustPython's stack.
pub type Register = u8;
pub type Name = &'static PyStrInterned;
/// An index into the operations.
pub type Label = u32;

/// A register, or a constant counted down from the top. An operation that reads a temporary empties
/// it, unless it is said to peek.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Source(pub u16);

impl From<Register> for Source {
    #[inline(always)]
    fn from(register: Register) -> Self {
        Self(register.into())
    }
}

/// Where a result goes, and what will become of it.
#[derive(Clone, Copy)]
pub struct Target {
    pub register: Register,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Kept,
    /// An operand of arithmetic or of a comparison, or an index.
    Operand,
    Callee,
    Argument,
    /// A loop runs over it, and nothing else sees it.
    Iterated,
    /// A part of an f-string.
    Piece,
    Discarded,
}

#[derive(Clone, Copy)]
pub struct Binary {
    pub to: Target,
    pub left: Source,
    pub right: Source,
    pub operator: BinaryOperator,
    /// Its result goes straight into a variable.
    pub is_assigned: bool,
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub left: Source,
    pub right: Source,
    pub operator: PyComparisonOp,
    /// A bit for each of less, equal and greater.
    accepted: u8,
}

impl Comparison {
    pub fn new(left: Source, right: Source, operator: PyComparisonOp) -> Self {
        let bit = |order| u8::from(operator.eval_ord(order)) << (order as i8 + 1);
        let accepted = bit(Ordering::Less) | bit(Ordering::Equal) | bit(Ordering::Greater);
        Self {
            left,
            right,
            operator,
            accepted,
        }
    }

    #[inline(always)]
    pub fn accepts(&self, order: Ordering) -> bool {
        self.accepted >> (order as i8 + 1) & 1 != 0
    }
}

/// What becomes of a test's answer.
#[derive(Clone, Copy)]
pub enum Verdict {
    Store { to: Register, is_negated: bool },
    Jump { when: bool, label: Label },
}

pub struct Call {
    pub callee: Source,
    pub arguments: Box<[Source]>,
    /// The names of the last arguments.
    pub keywords: Box<[PyObjectRef]>,
    /// The first argument is the object whose attribute is called. Only a method takes it.
    pub has_receiver: bool,
    /// An argument may be a generator that has no object yet.
    pub may_have_generator: bool,
    /// Finds `__init__`, if the callee is a class.
    pub constructor: Attribute,
}

/// A variable, and whether it does without its cell.
pub type Capture = (Register, bool);

/// A generator expression, which needs no function.
pub struct Comprehension {
    pub code: PyRef<PyCode>,
    pub cells: Box<[Capture]>,
    pub items: Source,
}

/// An instruction that RustPython runs for us.
pub struct Loan {
    pub instruction: (Opcode, u32),
    pub name: Option<Name>,
    /// `None` stands for a null.
    pub inputs: Box<[Option<Source>]>,
    /// So many of the first inputs are only peeked at.
    pub peeked: usize,
    pub outputs: Box<[Target]>,
    /// A lambda that serves only as a builtin's `key`, and so is made once.
    pub made: OnceCell<PyObjectRef>,
}

/// An attribute of `super()`.
pub struct Inherited {
    /// `super` itself, the class and the instance.
    pub inputs: [Source; 3],
    pub names_class: bool,
    /// The instance stays where it is, as the receiver of a call.
    pub is_method: bool,
    pub attribute: Attribute,
}

#[derive(Clone, Copy)]
pub enum Unary {
    Negative,
    Positive,
    Invert,
    Convert(ConvertValueOparg),
    ListToTuple,
    /// What `**` is to read in place of its operand.
    StoredItems,
    /// The iterator of a `yield from`.
    Delegate,
    IsSequence,
    IsMapping,
    Length,
}

#[derive(Clone, Copy)]
pub enum Collection {
    Tuple,
    List,
    Set,
    Dict,
    String,
    Slice,
}

pub enum Op {
    /// Where a generator stands before its first step.
    Start,
    Move {
        to: Register,
        from: Source,
    },
    /// Peeks.
    Copy {
        to: Register,
        from: Source,
    },
    /// Leaves a variable unbound.
    Take {
        to: Register,
        from: Register,
    },
    Swap(Register, Register),
    Clear(Register),
    RequireBound(Register),

    LoadGlobal {
        to: Target,
        global: Rc<Global>,
    },
    StoreGlobal {
        from: Source,
        global: Rc<Global>,
    },
    MakeCell(Register),
    LoadCell {
        to: Target,
        cell: Register,
    },
    StoreCell {
        cell: Register,
        from: Option<Source>,
    },

    Add(Binary),
    Subtract(Binary),
    Multiply(Binary),
    Divide(Binary),
    FloorDivide(Binary),
    Remainder(Binary),
    OtherBinary(Binary),
    Unary {
        to: Target,
        from: Source,
        operator: Unary,
    },

    /// Its result need not be a bool, unless it `is_coerced`.
    Compare {
        to: Register,
        comparison: Comparison,
        is_coerced: bool,
    },
    JumpIfCompared {
        comparison: Comparison,
        when: bool,
        label: Label,
    },
    Truth {
        from: Source,
        verdict: Verdict,
    },
    IsNone {
        from: Source,
        verdict: Verdict,
    },
    Is {
        left: Source,
        right: Source,
        verdict: Verdict,
    },
    Contains {
        item: Source,
        container: Source,
        verdict: Verdict,
    },
    Jump(Label),
    /// A jump with a checkpoint.
    Loop(Label),

    LoadItem {
        to: Target,
        container: Source,
        key: Source,
    },
    StoreItem {
        container: Source,
        key: Source,
        from: Source,
    },
    DeleteItem {
        container: Source,
        key: Source,
    },
    LoadSlice {
        to: Target,
        container: Source,
        start: Source,
        stop: Source,
    },
    StoreSlice {
        container: Source,
        start: Source,
        stop: Source,
        from: Source,
    },
    LoadAttribute {
        to: Target,
        owner: Source,
        attribute: Box<Attribute>,
    },
    /// Peeks, if it finds a method.
    LoadMethod {
        to: Register,
        owner: Source,
        attribute: Box<Attribute>,
    },
    StoreAttribute {
        owner: Source,
        from: Source,
        attribute: Box<Attribute>,
    },
    LoadInherited {
        to: Register,
        inherited: Box<Inherited>,
    },
    /// `__enter__` or `__exit__`, bound.
    LoadSpecial {
        to: Register,
        owner: Source,
        method: u32,
    },

    Build {
        to: Register,
        collection: Collection,
        parts: Box<Box<[Source]>>,
    },
    Append {
        list: Register,
        from: Source,
    },
    Extend {
        list: Register,
        from: Source,
    },
    AddToSet {
        set: Register,
        from: Source,
    },
    AddToDict {
        dict: Register,
        key: Source,
        from: Source,
    },
    Unpack {
        from: Source,
        targets: Box<Box<[Target]>>,
    },
    Format {
        to: Target,
        from: Source,
        specification: Option<Box<(Source, Option<Format>)>>,
    },

    Iterate {
        to: Register,
        from: Source,
    },
    /// Has a checkpoint. With a `pair`, an `Unpack` starts the body, and may be skipped.
    Next {
        to: Target,
        cursor: Register,
        pair: bool,
        body: Label,
        exit: Label,
    },

    Call {
        to: Target,
        call: Box<Call>,
    },
    Generate {
        to: Target,
        comprehension: Box<Comprehension>,
    },
    Return(Source),
    /// Within a `yield from`, it has a `delegate`.
    Yield {
        to: Target,
        from: Source,
        delegate: Option<Register>,
    },
    Send {
        to: Register,
        delegate: Register,
        from: Source,
        exit: Label,
    },
    /// Takes the result of a `yield from` out of a `StopIteration`.
    CatchResult {
        to: Register,
        raised: Source,
    },

    Raise {
        raised: Option<Source>,
        cause: Option<Source>,
    },
    Reraise(Source),
    /// Peeks.
    EnterHandler {
        previous: Register,
        raised: Source,
    },
    LeaveHandler {
        previous: Source,
    },
    /// Peeks at the exception.
    Matches {
        raised: Source,
        class: Source,
        verdict: Verdict,
    },
    /// Peeks.
    ExitWithError {
        to: Register,
        exit: Source,
    },

    Import {
        to: Register,
        level: Source,
        members: Source,
        module: Name,
    },
    LoadClassBuilder(Register),
    Lend(Box<Loan>),
}

const _: () = assert!(size_of::<Op>() <= 16);

impl Op {
    /// Where it may jump, other than into a loop's body.
    pub fn label_mut(&mut self) -> Option<&mut Label> {
        match self {
            Self::Jump(label)
            | Self::Loop(label)
            | Self::JumpIfCompared { label, .. }
            | Self::Next { exit: label, .. }
            | Self::Send { exit: label, .. } => Some(label),
            Self::Truth { verdict, .. }
            | Self::IsNone { verdict, .. }
            | Self::Is { verdict, .. }
            | Self::Contains { verdict, .. }
            | Self::Matches { verdict, .. } => match verdict {
                Verdict::Jump { label, .. } => Some(label),
                Verdict::Store { .. } => None,
            },
            _ => None,
        }
    }
}

//! The executor's operations. Each does the work of one or a few of RustPython's instructions.
//!
//! `tests/suite/executor/golden` shows the operations that small programs become.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyStrInterned};
use rustpython_vm::bytecode::{BinaryOperator, ConvertValueOparg, Opcode};
use rustpython_vm::types::PyComparisonOp;
use rustpython_vm::{PyObjectRef, PyRef};

use super::attributes::AttributeCache;
use super::globals::Global;
use crate::interpreter::executor::values::formats::Format;

/// A function's variables come first. The *temporaries* after them stand for RustPython's stack.
pub type Register = u8;
pub type Name = &'static PyStrInterned;
/// A jump's destination: an index into the operations.
pub type Label = u32;

/// Where an operand is: a register, or a constant, counted down from `u16::MAX`.
///
/// Reading a temporary empties it, as popping the stack would, unless the operation is said to
/// *peek*. Reading a variable leaves it as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Source(pub u16);

impl From<Register> for Source {
    #[inline(always)]
    fn from(register: Register) -> Self {
        Self(register.into())
    }
}

/// Where a result goes, and how it will be used.
#[derive(Clone, Copy)]
pub struct Target {
    pub register: Register,
    pub usage: Usage,
}

/// How a value will be used. The narrower the use, the cheaper the form that the value may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Anything may happen to it, so it keeps its object and its identity.
    Escaping,
    /// An operand of arithmetic or of a comparison, or an index. A number may be unboxed.
    Operand,
    /// It is called, so it may be one of the callee forms of `Value`.
    Callee,
    /// It is passed to a call. A generator expression may do without an object until then.
    Argument,
    /// A loop runs over it and nothing else sees it, so it may be a `Cursor`.
    Iterated,
    /// It is joined into an f-string, so an int need not become a string first.
    FStringPart,
    Discarded,
}

#[derive(Clone, Copy)]
pub struct Binary {
    pub to: Target,
    pub left: Source,
    pub right: Source,
    pub operator: BinaryOperator,
    /// The result goes straight into a variable, so `+` on strings may use a `StringBuilder`.
    pub is_assigned: bool,
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub left: Source,
    pub right: Source,
    pub operator: PyComparisonOp,
    /// One bit each for less, equal and greater: set if the comparison is then true.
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

/// What is done with a test's answer: it is stored, or decides a jump.
#[derive(Clone, Copy)]
pub enum TestTarget {
    Store { to: Register, is_negated: bool },
    Jump { when: bool, label: Label },
}

pub struct Call {
    pub callee: Source,
    pub arguments: Box<[Source]>,
    /// The names of the last arguments, which are passed by keyword.
    pub keywords: Box<[PyObjectRef]>,
    /// The call has the form `a.b()`, and the first argument is `a`. It is passed only if the
    /// callee turns out to be an unbound method.
    pub has_receiver: bool,
    /// An argument may be a generator expression that has no Python object yet.
    pub may_have_generator: bool,
    /// Caches `__init__`, for when the callee is a class.
    pub constructor: AttributeCache,
}

/// A variable that a generator expression captures, and whether its cell is elided: see
/// `translate/cells.rs`.
pub type Capture = (Register, bool);

/// Made straight from its code, without the function object that RustPython would make and call.
pub struct GeneratorExpression {
    pub code: PyRef<PyCode>,
    pub cells: Box<[Capture]>,
    /// The iterator of its first `for`.
    pub items: Source,
}

/// A rare instruction, which RustPython runs for the executor: see `run/fallbacks.rs`.
pub struct Fallback {
    pub instruction: (Opcode, u32),
    pub name: Option<Name>,
    /// The top of the stack, lowest first. `None` stands for a null that the instruction expects.
    pub inputs: Box<[Option<Source>]>,
    /// This many of the first inputs stay on the stack.
    pub peeked: usize,
    pub outputs: Box<[Target]>,
    /// A lambda that is only a builtin's `key`. Nothing can see its identity, so it is made once.
    pub key_function: OnceCell<PyObjectRef>,
}

/// `super().name`.
pub struct SuperAttribute {
    /// `super` itself, the class and the instance.
    pub inputs: [Source; 3],
    /// It was written with arguments, as `super(Class, self)`.
    pub names_class: bool,
    /// The attribute is called, and the instance stays in its register as the receiver.
    pub is_method: bool,
    pub attribute: AttributeCache,
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Negative,
    Positive,
    Invert,
    /// `!s`, `!r` or `!a` in an f-string.
    Convert(ConvertValueOparg),
    ListToTuple,
    /// The mapping that `**` reads: for a subclass of `dict`, its stored items.
    StoredItems,
    /// The iterator that a `yield from` delegates to.
    Delegate,
    /// This and the next two are the tests of a `match` statement.
    IsSequence,
    IsMapping,
    Length,
}

#[derive(Clone, Copy, Debug)]
pub enum Collection {
    Tuple,
    List,
    Set,
    Dict,
    String,
    Slice,
}

pub enum Op {
    /// Does nothing. A generator is suspended here until its first step.
    Start,
    Move {
        to: Register,
        from: Source,
    },
    /// Like `Move`, but peeks.
    Copy {
        to: Register,
        from: Source,
    },
    /// Moves a variable's value out, bound or not, and leaves the variable unbound.
    Take {
        to: Register,
        from: Register,
    },
    Swap(Register, Register),
    Clear(Register),
    /// Raises `UnboundLocalError` if the variable has no value.
    RequireBound(Register),

    LoadGlobal {
        to: Target,
        global: Rc<Global>,
    },
    StoreGlobal {
        from: Source,
        global: Rc<Global>,
    },
    /// Puts a variable's value into a new cell, for a closure to share.
    MakeCell(Register),
    LoadCell {
        to: Target,
        cell: Register,
    },
    /// With no `from`, it empties the cell.
    StoreCell {
        cell: Register,
        from: Option<Source>,
    },

    // The commonest operators have their own operations, to save a branch in the inner loop.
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

    /// The result may be any object, unless it `is_coerced` to a bool.
    Compare {
        to: Register,
        comparison: Comparison,
        is_coerced: bool,
    },
    /// Jumps if the comparison's truth equals `when`.
    JumpIfCompared {
        comparison: Comparison,
        when: bool,
        label: Label,
    },
    Truth {
        from: Source,
        target: TestTarget,
    },
    IsNone {
        from: Source,
        target: TestTarget,
    },
    Is {
        left: Source,
        right: Source,
        target: TestTarget,
    },
    Contains {
        item: Source,
        container: Source,
        target: TestTarget,
    },
    Jump(Label),
    /// A backward jump, with a checkpoint.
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
        attribute: Box<AttributeCache>,
    },
    /// Loads an attribute that will be called. If that is a method, it stays unbound, and `owner`
    /// is only peeked at.
    LoadMethod {
        to: Register,
        owner: Source,
        attribute: Box<AttributeCache>,
    },
    StoreAttribute {
        owner: Source,
        from: Source,
        attribute: Box<AttributeCache>,
    },
    LoadSuper {
        to: Register,
        lookup: Box<SuperAttribute>,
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

    /// `iter`, which gives a `Cursor`.
    Iterate {
        to: Register,
        from: Source,
    },
    /// Steps a cursor, with a checkpoint. Jumps to `body` with an item, or else to `exit`. With
    /// `pair`, the body starts with an `Unpack` of two, which is skipped if the cursor can fill its
    /// targets directly.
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
    MakeGenerator {
        to: Target,
        expression: Box<GeneratorExpression>,
    },
    Return(Source),
    /// `to` gets the value that is sent in. Within a `yield from`, `delegate` is its iterator.
    Yield {
        to: Target,
        from: Source,
        delegate: Option<Register>,
    },
    /// One step of a `yield from`. Jumps to `exit` once the delegate has finished.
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
    /// Makes `raised` the exception being handled, and saves the one before in `previous`. Peeks.
    EnterHandler {
        previous: Register,
        raised: Source,
    },
    LeaveHandler {
        previous: Source,
    },
    /// The test of an `except` clause. Peeks at the exception.
    Matches {
        raised: Source,
        class: Source,
        target: TestTarget,
    },
    /// Calls `__exit__` with the exception being handled. Peeks.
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
    Fallback(Box<Fallback>),
}

// Small operations keep the inner loop in the CPU's cache. That is why some fields are boxed twice.
const _: () = assert!(size_of::<Op>() <= 16);

impl Op {
    /// The label that linking must fill in. A loop's `body` is already final.
    pub fn label_mut(&mut self) -> Option<&mut Label> {
        match self {
            Self::Jump(label)
            | Self::Loop(label)
            | Self::JumpIfCompared { label, .. }
            | Self::Next { exit: label, .. }
            | Self::Send { exit: label, .. } => Some(label),
            Self::Truth { target, .. }
            | Self::IsNone { target, .. }
            | Self::Is { target, .. }
            | Self::Contains { target, .. }
            | Self::Matches { target, .. } => match target {
                TestTarget::Jump { label, .. } => Some(label),
                TestTarget::Store { .. } => None,
            },
            _ => None,
        }
    }
}

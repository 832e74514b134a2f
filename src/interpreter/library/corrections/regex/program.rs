//! Translates the opcodes that `re._compiler` makes into steps for the matcher.

use std::collections::HashMap;

use super::characters::{Anchor, Class, Folding, part};

/// `re`'s `MAXREPEAT`: the upper bound of `*` and `+`.
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub least: usize,
    pub most: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Greediness {
    Greedy,
    Lazy,
    Possessive,
}

/// One instruction of the matcher. The body of a `Look` or an `Atomic` follows it and ends in
/// `Succeed`; `next` is the step after that.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Succeed,
    Fail,
    Literal(u32),
    Class(usize),
    Anchor(Anchor),
    /// Records the position as the start or the end of a group.
    Mark(usize),
    Jump(usize),
    /// Goes on, and comes back to try `other` if that fails.
    Branch {
        other: usize,
    },
    /// One class, repeated.
    Run {
        class: usize,
        bounds: Bounds,
        greediness: Greediness,
    },
    /// Starts a loop, whose count and last position are in `register` and the next one.
    Enter {
        register: usize,
        until: usize,
    },
    /// Ends a loop's body, and decides whether to go through it again.
    Until {
        register: usize,
        body: usize,
        bounds: Bounds,
        is_lazy: bool,
    },
    Look {
        behind: usize,
        is_wanted: bool,
        next: usize,
    },
    /// A body that is repeated and never backtracked into. An atomic group is repeated once.
    Atomic {
        bounds: Bounds,
        next: usize,
    },
    SameAs {
        group: usize,
        folding: Folding,
    },
    IfMatched {
        group: usize,
        otherwise: usize,
    },
}

#[derive(Debug, Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub classes: Vec<Class>,
    /// The number of registers for groups: a start and an end for each group from 1 on, and one for
    /// the number of the group that closed last.
    pub marks: usize,
    /// The number of all registers: the marks, and then two for each loop.
    pub registers: usize,
    /// No match has fewer characters.
    pub shortest: usize,
    /// The cost of the slowest step, as a multiple of a plain one.
    pub weight: usize,
}

impl Program {
    /// `None` if the code is not what `re` makes.
    pub fn new(code: &[u32], groups: usize) -> Option<Self> {
        let marks = groups
            .checked_mul(2)
            .filter(|marks| *marks <= 2 * code.len())?
            + 1;
        let mut reader = Reader {
            code,
            program: Self {
                marks,
                registers: marks,
                ..Self::default()
            },
            known_classes: HashMap::new(),
            alternatives: Vec::new(),
            loops: Vec::new(),
        };
        // Until all is read, a step's target is an offset in the code.
        let (mut at, mut step_at) = (0, vec![None; code.len()]);
        while at < code.len() {
            step_at[at] = Some(reader.program.steps.len());
            at += reader.read(at)?;
        }
        let mut program = reader.program;
        let slowest = program.classes.iter().map(Class::cost).max();
        program.weight = 1 + slowest.unwrap_or(0) + program.registers / 64;
        for target in program.steps.iter_mut().filter_map(Step::target) {
            *target = (*step_at.get(*target)?)?;
        }
        matches!(program.steps.last()?, Step::Succeed).then_some(program)
    }
}

impl Step {
    fn target(&mut self) -> Option<&mut usize> {
        match self {
            Self::Jump(target)
            | Self::Branch { other: target }
            | Self::Enter { until: target, .. }
            | Self::Until { body: target, .. }
            | Self::Look { next: target, .. }
            | Self::Atomic { next: target, .. }
            | Self::IfMatched {
                otherwise: target, ..
            } => Some(target),
            _ => None,
        }
    }
}

/// The opcodes in `re._constants`. Those that ignore case come in three rows of four.
pub mod code {
    pub const FAILURE: u32 = 0;
    pub const SUCCESS: u32 = 1;
    pub const ANY: u32 = 2;
    pub const ANY_ALL: u32 = 3;
    pub const ASSERT: u32 = 4;
    pub const ASSERT_NOT: u32 = 5;
    pub const AT: u32 = 6;
    pub const BRANCH: u32 = 7;
    pub const CATEGORY: u32 = 8;
    pub const GROUPREF: u32 = 11;
    pub const GROUPREF_EXISTS: u32 = 12;
    pub const IN: u32 = 13;
    pub const INFO: u32 = 14;
    pub const JUMP: u32 = 15;
    pub const LITERAL: u32 = 16;
    pub const MARK: u32 = 17;
    pub const MAX_UNTIL: u32 = 18;
    pub const MIN_UNTIL: u32 = 19;
    pub const NOT_LITERAL: u32 = 20;
    pub const REPEAT: u32 = 23;
    pub const REPEAT_ONE: u32 = 24;
    pub const MIN_REPEAT_ONE: u32 = 26;
    pub const ATOMIC_GROUP: u32 = 27;
    pub const POSSESSIVE_REPEAT: u32 = 28;
    pub const POSSESSIVE_REPEAT_ONE: u32 = 29;
    pub const FIRST_FOLDED: u32 = 30;
    pub const LAST_FOLDED: u32 = 41;
}

/// The operation that `number` is a form of, and how it ignores case.
fn unfold(number: u32) -> (u32, Folding) {
    if !(code::FIRST_FOLDED..=code::LAST_FOLDED).contains(&number) {
        return (number, Folding::Exact);
    }
    let index = (number - code::FIRST_FOLDED) as usize;
    (
        [code::GROUPREF, code::IN, code::LITERAL, code::NOT_LITERAL][index % 4],
        [Folding::Ascii, Folding::Locale, Folding::Unicode][index / 4],
    )
}

struct Reader<'a> {
    code: &'a [u32],
    program: Program,
    known_classes: HashMap<(Vec<u32>, Folding), usize>,
    /// For each open branch, the offset of its next alternative, which starts with its length.
    alternatives: Vec<usize>,
    /// The register, body and bounds for the `Until` of each open loop.
    loops: Vec<(usize, usize, Bounds)>,
}

impl Reader<'_> {
    /// Reads one operation, and gives its length.
    fn read(&mut self, at: usize) -> Option<usize> {
        let code = self.code;
        let word = |offset: usize| code.get(at + offset).map(|&word| word as usize);
        if self.alternatives.pop_if(|start| *start == at).is_some() {
            let other = at + word(0)?;
            if other > at {
                self.alternatives.push(other);
                if *code.get(other)? != 0 {
                    self.program.steps.push(Step::Branch { other });
                }
            }
            return Some(1);
        }
        let after = || Some(at + 1 + word(1)?);
        let bounds = || {
            let most = if *code.get(at + 3)? == UNBOUNDED {
                usize::MAX
            } else {
                word(3)?
            };
            Some(Bounds {
                least: word(2)?,
                most,
            })
        };
        let marks = self.program.marks;
        let group = || word(1).filter(|group| 2 * group + 2 < marks);
        let (operation, folding) = unfold(code[at]);
        let (step, length) = match operation {
            code::INFO => {
                if at == 0 {
                    self.program.shortest = word(3)?;
                }
                return Some(after()? - at);
            }
            code::BRANCH => {
                self.alternatives.push(at + 1);
                return Some(1);
            }
            code::FAILURE => (Step::Fail, 1),
            code::SUCCESS => (Step::Succeed, 1),
            code::LITERAL if folding == Folding::Exact => (Step::Literal(*code.get(at + 1)?), 2),
            code::AT => (Step::Anchor(Anchor::numbered(*code.get(at + 1)?)?), 2),
            code::MARK => (Step::Mark(word(1).filter(|mark| mark + 1 < marks)?), 2),
            code::JUMP => (Step::Jump(after()?), 2),
            code::GROUPREF => (
                Step::SameAs {
                    group: group()?,
                    folding,
                },
                2,
            ),
            code::GROUPREF_EXISTS => (
                Step::IfMatched {
                    group: group()?,
                    otherwise: at + 1 + word(2)?,
                },
                3,
            ),
            code::ASSERT | code::ASSERT_NOT => {
                let is_wanted = operation == code::ASSERT;
                (
                    Step::Look {
                        behind: word(2)?,
                        is_wanted,
                        next: after()?,
                    },
                    3,
                )
            }
            code::ATOMIC_GROUP => (
                Step::Atomic {
                    bounds: Bounds { least: 1, most: 1 },
                    next: after()?,
                },
                2,
            ),
            code::POSSESSIVE_REPEAT => (
                Step::Atomic {
                    bounds: bounds()?,
                    next: after()? + 1,
                },
                4,
            ),
            code::REPEAT => {
                let register = self.program.registers;
                self.program.registers += 2;
                self.loops.push((register, at + 4, bounds()?));
                (
                    Step::Enter {
                        register,
                        until: after()?,
                    },
                    4,
                )
            }
            code::MAX_UNTIL | code::MIN_UNTIL => {
                let (register, body, bounds) = self.loops.pop()?;
                (
                    Step::Until {
                        register,
                        body,
                        bounds,
                        is_lazy: operation == code::MIN_UNTIL,
                    },
                    1,
                )
            }
            code::REPEAT_ONE | code::MIN_REPEAT_ONE | code::POSSESSIVE_REPEAT_ONE => {
                let greediness = match operation {
                    code::REPEAT_ONE => Greediness::Greedy,
                    code::MIN_REPEAT_ONE => Greediness::Lazy,
                    _ => Greediness::Possessive,
                };
                let (class, _) = self.class(at + 4)?;
                (
                    Step::Run {
                        class,
                        bounds: bounds()?,
                        greediness,
                    },
                    after()? - at,
                )
            }
            _ => self
                .class(at)
                .map(|(class, length)| (Step::Class(class), length))?,
        };
        self.program.steps.push(step);
        Some(length)
    }

    /// Reads an operation that matches one character. Gives its class, and its length.
    fn class(&mut self, at: usize) -> Option<(usize, usize)> {
        let (operation, mut folding) = unfold(*self.code.get(at)?);
        let operand = self.code.get(at + 1).copied();
        let (set, length) = match operation {
            code::FAILURE => (vec![part::END], 1),
            code::ANY => (vec![part::NEGATE, part::LITERAL, '\n'.into()], 1),
            code::ANY_ALL => (vec![part::NEGATE], 1),
            code::CATEGORY => (vec![part::CATEGORY, operand?], 2),
            code::LITERAL => (vec![part::LITERAL, operand?], 2),
            code::NOT_LITERAL if folding == Folding::Locale => {
                folding = Folding::Ascii;
                (
                    vec![part::NEGATE, part::LITERAL, folding.lower(operand?)],
                    2,
                )
            }
            code::NOT_LITERAL => (vec![part::NEGATE, part::LITERAL, operand?], 2),
            code::IN => {
                let length = 1 + operand? as usize;
                (self.code.get(at + 2..at + length)?.to_vec(), length)
            }
            _ => return None,
        };
        let classes = &mut self.program.classes;
        let class = self
            .known_classes
            .entry((set, folding))
            .or_insert_with_key(|(set, _)| {
                classes.push(Class::new(set, folding));
                classes.len() - 1
            });
        Some((*class, length))
    }
}

//! Where a match could start, so that a search can skip the rest.

use memchr::memmem::Finder;

use super::characters::{Anchor, Text};
use super::program::{Program, Step};

#[derive(Debug)]
pub enum Starts {
    Anywhere,
    /// Only where the text starts.
    First,
    Prefix(Box<Finder<'static>>),
    /// At a Latin-1 character whose entry is `true`, or at any character past Latin-1.
    Characters(Box<[bool; 256]>),
}

impl Starts {
    pub fn of(program: &Program) -> Self {
        let mut steps = program
            .steps
            .iter()
            .filter(|it| !matches!(it, Step::Mark(_)))
            .peekable();
        if matches!(steps.peek(), Some(Step::Anchor(Anchor::Start))) {
            return Self::First;
        }
        let ascii = |step: &Step| match *step {
            Step::Literal(point @ ..128) => Some(point as u8),
            _ => None,
        };
        let prefix: Vec<_> = steps.map_while(ascii).collect();
        match prefix.is_empty() {
            true => {
                first_characters(program).map_or(Self::Anywhere, |it| Self::Characters(it.into()))
            }
            false => Self::Prefix(Finder::new(&prefix).into_owned().into()),
        }
    }

    /// The first position from `at` on where a match could start.
    #[inline]
    pub fn find(&self, text: Text<'_>, at: usize) -> Option<usize> {
        let rest = text.bytes.get(at..)?;
        let skipped = match self {
            Self::Anywhere => 0,
            Self::First => (at == 0).then_some(0)?,
            Self::Prefix(prefix) => prefix.find(rest)?,
            Self::Characters(passes) => rest.iter().position(|&byte| {
                passes[usize::from(byte)] || (text.is_wide && !byte.is_ascii())
            })?,
        };
        Some(at + skipped)
    }
}

/// The Latin-1 characters that a match could start with. `None` if it could be empty, or that is
/// hard to tell.
fn first_characters(program: &Program) -> Option<[bool; 256]> {
    let mut passes = [false; 256];
    let (mut pending, mut is_seen) = (vec![0], vec![false; program.steps.len()]);
    while let Some(index) = pending.pop() {
        if std::mem::replace(is_seen.get_mut(index)?, true) {
            continue;
        }
        let mut admit = |class: usize| {
            let pairs = passes.iter_mut().zip(program.classes[class].low);
            pairs.for_each(|(passes, is_member)| *passes |= is_member);
        };
        match program.steps[index] {
            Step::Fail => {}
            Step::Literal(point) => passes
                .get_mut(point as usize)
                .into_iter()
                .for_each(|it| *it = true),
            Step::Class(class) => admit(class),
            Step::Run { class, bounds, .. } => {
                admit(class);
                pending.extend((bounds.least == 0).then_some(index + 1));
            }
            Step::Anchor(_) | Step::Mark(_) => pending.push(index + 1),
            Step::Jump(next) | Step::Look { next, .. } => pending.push(next),
            Step::Branch { other } | Step::Until { body: other, .. } => {
                pending.extend([index + 1, other])
            }
            Step::Enter { until, .. } => match program.steps[until] {
                Step::Until { bounds, .. } if bounds.least > 0 => pending.push(index + 1),
                _ => pending.push(until),
            },
            _ => return None,
        }
    }
    Some(passes)
}

//! Compiles common patterns natively, to the opcodes that `re._compiler` would make.
//!
//! No run sees another's cache, and the library's compiler can take longer than all the rest of a
//! short run. A pattern with rarer syntax, a mistake or a warning is left to that compiler.

use super::characters::{at, part};
use super::program::{UNBOUNDED, code};

const MULTILINE: u32 = 8;
const DOTALL: u32 = 16;
pub const UNICODE: u32 = 32;

const MAX_BYTES: usize = 512;
const MAX_DEPTH: usize = 16;
/// The library makes a bitmap of a larger set, which is quicker to match.
const MAX_SET_WORDS: usize = 64;

pub struct Translation<'a> {
    pub code: Vec<u32>,
    /// Each group's name, indexed by the group's number.
    pub names: Vec<Option<&'a str>>,
}

pub fn translate(source: &str, flags: u32) -> Option<Translation<'_>> {
    require(source.len() <= MAX_BYTES && flags & !(MULTILINE | DOTALL | UNICODE) == 0)?;
    let mut parser = Parser {
        rest: source,
        flags,
        names: vec![None],
    };
    let whole = parser.alternatives(0)?;
    require(parser.rest.is_empty())?;
    let info = [code::INFO, 4, 0, whole.shortest, UNBOUNDED];
    Some(Translation {
        code: [&info[..], &whole.code, &[code::SUCCESS]].concat(),
        names: parser.names,
    })
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// The code for a part of a pattern. Its jumps are relative, so it can go anywhere.
#[derive(Default, PartialEq)]
struct Piece {
    code: Vec<u32>,
    shortest: u32,
    is_one_character: bool,
}

impl Piece {
    fn character(code: Vec<u32>) -> Self {
        Self {
            code,
            shortest: 1,
            is_one_character: true,
        }
    }

    fn set(parts: &[u32]) -> Self {
        Self::character([&[code::IN, parts.len() as u32 + 2], parts, &[part::END]].concat())
    }

    fn anchor(number: u32) -> Self {
        Self {
            code: vec![code::AT, number],
            ..Self::default()
        }
    }

    fn sequence(pieces: Vec<Self>) -> Self {
        Self {
            shortest: pieces
                .iter()
                .fold(0, |sum, piece| piece.shortest.saturating_add(sum)),
            is_one_character: matches!(&pieces[..], [only] if only.is_one_character),
            code: pieces.into_iter().flat_map(|piece| piece.code).collect(),
        }
    }

    fn branch(alternatives: Vec<Self>) -> Option<Self> {
        let lengths = alternatives.iter().map(|it| it.code.len() + 3);
        let end = lengths.sum::<usize>() + 2;
        let mut code = vec![code::BRANCH];
        for alternative in &alternatives {
            code.push(alternative.code.len() as u32 + 3);
            code.extend(&alternative.code);
            code.extend([code::JUMP, (end - code.len() - 1) as u32]);
        }
        code.push(code::FAILURE);
        Some(Self {
            code,
            shortest: alternatives.iter().map(|it| it.shortest).min()?,
            is_one_character: false,
        })
    }

    fn repeated(self, (least, most): (u32, u32), is_lazy: bool) -> Self {
        let (start, end) = match (self.is_one_character, is_lazy) {
            (true, false) => (code::REPEAT_ONE, code::SUCCESS),
            (true, true) => (code::MIN_REPEAT_ONE, code::SUCCESS),
            (false, false) => (code::REPEAT, code::MAX_UNTIL),
            (false, true) => (code::REPEAT, code::MIN_UNTIL),
        };
        let length = self.code.len() as u32 + 3 + u32::from(self.is_one_character);
        Self {
            code: [&[start, length, least, most][..], &self.code, &[end]].concat(),
            shortest: self.shortest.saturating_mul(least),
            is_one_character: false,
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    flags: u32,
    names: Vec<Option<&'a str>>,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn skips(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn until(&mut self, end: char) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once(end)?;
        Some(before)
    }

    fn alternatives(&mut self, depth: usize) -> Option<Piece> {
        require(depth <= MAX_DEPTH)?;
        let mut all = vec![self.terms(depth)?];
        while self.skips("|") {
            all.push(self.terms(depth)?);
        }
        if all.len() == 1 {
            return all.pop().map(Piece::sequence);
        }
        // Give up on alternatives that share a prefix or are all single characters. The library
        // merges them, which can save a match exponential time.
        require(all.iter().any(|terms| terms.first() != all[0].first()))?;
        let all: Vec<_> = all.into_iter().map(Piece::sequence).collect();
        require(!all.iter().all(|it| it.is_one_character))?;
        Piece::branch(all)
    }

    fn terms(&mut self, depth: usize) -> Option<Vec<Piece>> {
        let mut terms = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            terms.push(match self.anchor() {
                Some(number) => Piece::anchor(number),
                None => self.term(depth)?,
            });
        }
        Some(terms)
    }

    fn anchor(&mut self) -> Option<u32> {
        let (start, end) = match self.flags & MULTILINE {
            0 => (at::START, at::END),
            _ => (at::LINE_START, at::LINE_END),
        };
        let anchors = [
            ("^", start),
            ("$", end),
            (r"\A", at::VERY_START),
            (r"\Z", at::VERY_END),
            (r"\b", at::UNICODE_BOUNDARY),
            (r"\B", at::UNICODE_NO_BOUNDARY),
        ];
        let found = anchors.into_iter().find(|(text, _)| self.skips(text));
        found.map(|(_, number)| number)
    }

    fn term(&mut self, depth: usize) -> Option<Piece> {
        let atom = match self.next()? {
            '*' | '+' | '?' | '{' => return None,
            '(' => self.group(depth)?,
            '[' => self.set()?,
            '.' if self.flags & DOTALL != 0 => Piece::character(vec![code::ANY_ALL]),
            '.' => Piece::character(vec![code::ANY]),
            first => match self.member(first)? {
                [part::LITERAL, point] => Piece::character(vec![code::LITERAL, point]),
                category => Piece::set(&category),
            },
        };
        if !self.rest.starts_with(['*', '+', '?', '{']) {
            return Some(atom);
        }
        let bounds = match self.next()? {
            '*' => (0, UNBOUNDED),
            '+' => (1, UNBOUNDED),
            '?' => (0, 1),
            _ => self.bounds()?,
        };
        Some(atom.repeated(bounds, self.skips("?")))
    }

    fn bounds(&mut self) -> Option<(u32, u32)> {
        let count = |text: &str| {
            require(!text.starts_with('+'))?;
            text.parse::<u16>().ok().map(u32::from)
        };
        let text = self.until('}')?;
        let (least, most) = match text.split_once(',') {
            None => (count(text)?, count(text)?),
            Some((least, "")) => (count(least)?, UNBOUNDED),
            Some((least, most)) => (count(least)?, count(most)?),
        };
        (least <= most).then_some((least, most))
    }

    fn group(&mut self, depth: usize) -> Option<Piece> {
        let captures = !self.skips("?:");
        let mark = 2 * (self.names.len() as u32 - 1);
        if captures && self.skips("?P<") {
            let name = self.until('>')?;
            let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
            require(name.chars().all(is_word) && name.starts_with(|it: char| !it.is_numeric()))?;
            require(!self.names.contains(&Some(name)))?;
            self.names.push(Some(name));
        } else if captures {
            self.names.push(None);
        }
        let mut inner = self.alternatives(depth + 1)?;
        require(self.skips(")"))?;
        if captures {
            inner.code.splice(..0, [code::MARK, mark]);
            inner.code.extend([code::MARK, mark + 1]);
            inner.is_one_character = false;
        }
        Some(inner)
    }

    fn set(&mut self) -> Option<Piece> {
        let mut parts = Vec::from_iter(self.skips("^").then_some(part::NEGATE));
        require(!self.rest.starts_with(['[', ']']))?;
        while !self.skips("]") {
            let first = self.next_in_set()?;
            if self.rest.starts_with("-]") || !self.rest.starts_with('-') {
                parts.extend(first);
                continue;
            }
            // The hyphen.
            self.next_in_set()?;
            let ([part::LITERAL, low], [part::LITERAL, high]) = (first, self.next_in_set()?) else {
                return None;
            };
            require(low <= high)?;
            parts.extend([part::RANGE, low, high]);
        }
        require(parts.len() <= MAX_SET_WORDS)?;
        Some(Piece::set(&parts))
    }

    fn next_in_set(&mut self) -> Option<[u32; 2]> {
        let first = self.next()?;
        // The library warns that such a pair may come to mean something else.
        require(!("-&~|".contains(first) && self.rest.starts_with(first)))?;
        self.member(first)
    }

    /// A literal or a category, as a part of a set.
    fn member(&mut self, first: char) -> Option<[u32; 2]> {
        const UNICODE_DIGIT: u32 = 10;
        let literal = match first {
            '\\' => match self.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other if other.is_ascii_punctuation() || other == ' ' => other,
                other => {
                    let category = UNICODE_DIGIT + "dDsSwW".find(other)? as u32;
                    return Some([part::CATEGORY, category]);
                }
            },
            plain => plain,
        };
        Some([part::LITERAL, literal.into()])
    }
}

//! Compares what a program printed.

use super::numbers::Number;
use super::{MAX_SHOWN, shown};

/// What may stand next to a number, as in `x=[0.5, 1.5]`.
const PUNCTUATION: &[char] = &[',', ';', ':', '=', '(', ')', '[', ']', '{', '}', '$', '%'];

/// The length of the longest float that Python prints.
const LONGEST_FLOAT: usize = "-2.2250738585072014e-308".len();

/// The first difference, if there is one.
pub fn difference(actual: &str, expected: &str, tolerance: Option<f64>) -> Option<String> {
    let (mut actual, mut expected, mut number) = (lines(actual), lines(expected), 0);
    let show = |line: &str| shown(format_args!("{line:?}"));
    loop {
        number += 1;
        return Some(match (actual.next(), expected.next()) {
            (None, None) => return None,
            (Some(found), Some(wanted)) if found == wanted => continue,
            (Some(found), Some(wanted)) => {
                if tolerance.is_some_and(|it| words_match(found, wanted, it)) {
                    continue;
                }
                let start = start_of_excerpt(found, wanted);
                let more = if start > 0 { "..." } else { "" };
                let [found, wanted] =
                    [found, wanted].map(|it| format!("{more}{}", show(&it[start..])));
                format!("line {number} of the output is {found}, and should be {wanted}")
            }
            (None, Some(wanted)) => {
                let wanted = show(wanted);
                format!("the output lacks line {number}, which should be {wanted}")
            }
            (Some(found), None) => {
                let found = show(found);
                format!("the output should end before line {number}, which is {found}")
            }
        });
    }
}

/// How many bytes a right answer may need. It may end each word with a space, and if it need
/// not be the same text, it may print every digit of each number.
pub fn room_for(expected: &str, is_exact: bool) -> u64 {
    let digits = match is_exact {
        true => 0,
        false => words(expected).count() * LONGEST_FLOAT,
    };
    // The last line of `expected` may lack its end.
    (2 * (expected.len() + 1) + digits) as u64
}

/// A little before two lines part, so that the difference of long ones is in view.
fn start_of_excerpt(one: &str, other: &str) -> usize {
    let same = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b);
    one.floor_char_boundary(same.count().saturating_sub(MAX_SHOWN / 2))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end().lines().map(str::trim_end)
}

fn words_match(actual: &str, expected: &str, tolerance: f64) -> bool {
    let are_near = |found, wanted| {
        let wanted = Number::parse(wanted)?;
        Some(Number::parse(found)?.matches(&wanted, tolerance))
    };
    let mut actual = words(actual);
    words(expected).all(|wanted| {
        let found = actual.next();
        found.is_some_and(|found| found == wanted || are_near(found, wanted) == Some(true))
    }) && actual.next().is_none()
}

/// Each mark of punctuation is a word of its own.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split_whitespace();
    let pieces = pieces.flat_map(|piece| piece.split_inclusive(PUNCTUATION));
    pieces
        .flat_map(|piece| {
            let word = piece.trim_end_matches(PUNCTUATION);
            [word, &piece[word.len()..]]
        })
        .filter(|word| !word.is_empty())
}

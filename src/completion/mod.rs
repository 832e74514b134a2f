//! Finds the program in a model's reply.

mod blocks;
mod choice;
mod names;

use blocks::{Block, Label, starts_like_code};
use choice::Code;
pub(crate) use names::{Names, free_names, statements};

use crate::source::normalize;

/// Of a reply that repeats itself without end, only so many blocks at each end are parsed.
const BLOCKS_AT_EACH_END: usize = 50;

/// The program in `reply`, which is all of it if it is valid Python or shows no code. Tests will
/// use the names `wanted`, or else run it as a script.
pub(crate) fn find_program(reply: &str, wanted: &Names) -> String {
    // `~~~python` is an expression, and so is the language of a fence that the prompt opened.
    let is_fence = |it: &names::Statement| {
        let text = &reply[it.range.clone()];
        text.starts_with("~~~") || it.range.start == 0 && text == "python"
    };
    if statements(reply).is_some_and(|all| !all.iter().any(is_fence)) {
        return reply.to_owned();
    }
    let text = normalize(reply);
    let mut blocks = blocks::blocks(&text);
    // What only looks like code, in the answer's prose, does not push the drafts aside.
    let is_answer = |it: &Block| {
        let has_definition = it.text.contains("def ") || it.text.contains("print(");
        !it.is_draft && (it.label == Label::Python || has_definition)
    };
    if blocks.iter().any(is_answer) {
        blocks.retain(|it| !it.is_draft);
    }
    if blocks.len() > 2 * BLOCKS_AT_EACH_END {
        blocks.drain(BLOCKS_AT_EACH_END..blocks.len() - BLOCKS_AT_EACH_END);
    }
    let valid = Vec::from_iter(blocks.iter().filter_map(parse));
    choice::program(&valid, wanted).unwrap_or_else(|| {
        // Running this names the fault better than running the prose would.
        let likeliest = blocks.iter().max_by_key(|it| it.label == Label::Python);
        likeliest.map_or_else(|| reply.to_owned(), |it| unindented(it.text))
    })
}

fn parse(block: &Block) -> Option<Code> {
    let parse = |text: &str| {
        let text = unindented(text);
        Some(Code {
            statements: statements(&text)?,
            text,
            is_python: block.label == Label::Python,
        })
    };
    parse(block.text).or_else(|| match block.label {
        Label::Unfenced => parse(without_prose(block.text)?),
        _ => None,
    })
}

/// From the first line of code up to the next sentence.
fn without_prose(text: &str) -> Option<&str> {
    let is_sentence = |line: &str| {
        let rest = line.trim_start_matches(char::is_alphabetic);
        let mut next = rest.chars();
        line.starts_with("**")
            || line.starts_with(char::is_uppercase)
                && !starts_like_code(line)
                && match next.next() {
                    Some(' ') => next
                        .next()
                        .is_some_and(|it| it.is_alphabetic() || it == '`'),
                    mark => matches!(mark, Some(':' | ',' | '\'' | '!')),
                }
    };
    let length_before = |text: &str, stop: &dyn Fn(&str) -> bool| -> usize {
        let lines = text.split_inclusive('\n');
        lines.take_while(|it| !stop(it)).map(str::len).sum()
    };
    let code = &text[length_before(text, &starts_like_code)..];
    Some(&code[..length_before(code, &is_sentence)]).filter(|it| !it.is_empty())
}

/// Without the margin of a list item or a quotation, or a language that slipped off its fence.
fn unindented(text: &str) -> String {
    let text = text.trim_start_matches('\n');
    let text = text.strip_prefix("python\n").unwrap_or(text);
    let is_margin = |it: char| matches!(it, ' ' | '\t' | '>');
    let widths = text
        .lines()
        .filter_map(|line| line.find(|it| !is_margin(it)));
    let width = widths.min().unwrap_or(0);
    let lines = text.lines().map(|line| line.get(width..).unwrap_or(""));
    Vec::from_iter(lines).join("\n") + "\n"
}

/// `code`, after those statements of `source` that bind what it reads and does not bind itself,
/// but for the names in `except`.
pub(crate) fn with_definitions(code: &str, source: &str, except: &Names) -> String {
    let parsed = (!source.is_empty()).then(|| statements(code).zip(stub_statements(source)));
    let Some((own, offered)) = parsed.flatten() else {
        return code.to_owned();
    };
    let mut missing = free_names(&own);
    let mut taken = Vec::new();
    for statement in offered.iter().rev() {
        let is_wanted = statement.binds.contains("*") || !statement.binds.is_disjoint(&missing);
        if is_wanted && statement.binds.is_disjoint(except) {
            missing.extend(statement.reads.iter().cloned());
            taken.extend(["\n", &source[statement.range.clone()]]);
        }
    }
    if taken.is_empty() {
        return code.to_owned();
    }
    let is_future = |it: &&names::Statement| code[it.range.clone()].starts_with("from __future__");
    let (head, tail) = code.split_at(own.iter().rfind(is_future).map_or(0, |it| it.range.end));
    let taken = String::from_iter(taken.into_iter().rev());
    format!(
        "{head}{}{taken}{tail}",
        if head.is_empty() { "" } else { "\n" }
    )
}

/// Like [`statements`], for a prompt, whose last function may have no body yet.
pub(crate) fn stub_statements(prompt: &str) -> Option<Vec<names::Statement>> {
    statements(prompt).or_else(|| {
        let mut all = statements(&format!("{prompt}\n        pass"))?;
        all.last_mut()?.range = 0..0;
        Some(all)
    })
}

#[cfg(test)]
mod tests;

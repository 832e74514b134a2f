//! Draws findings with their source lines: one drawing for each name in each file.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use snipbox::workbench::{Finding, FindingKind, Script};

use super::text::{count, one_line};
use crate::cli::terminal::harmless;

/// Further uses of a name are only counted; `--json` has them all.
const USES_DRAWN: usize = 5;
/// Characters drawn after a finding on a very long line.
const CONTEXT: usize = 200;

pub fn draw(findings: &[Finding], scripts: &[Script]) -> String {
    let lines: HashMap<_, Vec<_>> = scripts
        .iter()
        .map(|script| (script.name(), script.code().lines().collect()))
        .collect();
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        let position = *positions
            .entry((&finding.place.file, &finding.message))
            .or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(finding);
    }
    groups
        .iter()
        .map(|uses| draw_group(uses, &lines[uses[0].place.file.as_str()]))
        .collect()
}

fn draw_group(uses: &[&Finding], lines: &[&str]) -> String {
    let first = uses[0];
    let (drawn, more) = uses.split_at(uses.len().min(USES_DRAWN));
    let title = match first.kind {
        FindingKind::Syntax => format!("SyntaxError: {}", first.message),
        _ => first.message.clone(),
    };
    let sources = drawn
        .chunk_by(|a, b| a.place.line == b.place.line)
        .map(|uses| source(uses, lines));
    let more = (!more.is_empty())
        .then(|| Level::NOTE.message(format!("and {}", count(more.len(), "more use"))));
    let hint = first
        .hint
        .as_deref()
        .map(|hint| Level::HELP.message(harmless(hint)));
    let group = Level::ERROR
        .primary_title(one_line(&title))
        .elements(sources)
        .elements(more)
        .elements(hint);
    Renderer::styled().render(&[group]) + "\n\n"
}

/// One line, with a mark under each of `uses`.
fn source<'a>(uses: &[&Finding], lines: &[&str]) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let place = &uses[0].place;
    let line = lines
        .get(place.line as usize - 1)
        .copied()
        .unwrap_or_default();
    let offset = |column: usize| {
        line.char_indices()
            .nth(column - 1)
            .map_or(line.len(), |(offset, _)| offset)
    };
    let last = uses
        .iter()
        .map(|finding| finding.place.column as usize)
        .max()
        .unwrap_or(1);
    let line = &line[..offset(last + CONTEXT)];
    let shown = |column: u32| harmless(&line[..offset(column as usize).min(line.len())]).len();
    let marks = uses.iter().map(|finding| {
        AnnotationKind::Primary.span(shown(finding.place.column)..shown(finding.end_column))
    });
    Snippet::source(harmless(line).into_owned())
        .line_start(place.line as usize)
        .path(one_line(&place.file))
        .annotations(marks)
}

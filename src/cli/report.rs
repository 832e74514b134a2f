//! Draws why a run did not end well, and what else its user should know.

use std::io::{self, IsTerminal};
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use snipbox::{Exception, Limit, Outcome, Status};

use super::terminal::{self, harmless, one_line};
use crate::reply::{caught_denials, excerpt};

/// Draws the caught denials, `notice` as a further warning, and why the run failed if it did.
pub fn draw(
    outcome: &Outcome,
    notice: Option<String>,
    filename: &str,
    code: &str,
    max_output: u64,
) {
    let caught =
        caught_denials(outcome).map(|it| format!("the snippet caught a denial: {}", it.hint()));
    let warnings = Vec::from_iter(caught.chain(notice));
    let is_ok = outcome.status() == Status::Ok;
    if is_ok && warnings.is_empty() {
        return;
    }
    if ends_mid_line(outcome.stderr())
        || ends_mid_line(outcome.stdout()) && io::stdout().is_terminal()
    {
        terminal::eprint("\n");
    }
    warnings.iter().for_each(|text| terminal::warning(text));
    if !is_ok {
        draw_cause(outcome, filename, code, max_output);
    }
}

/// What to say of the files that a run wrote, where there is no workspace to keep them.
pub fn dropped_files(outcome: &Outcome) -> Option<String> {
    const SHOWN: usize = 3;
    let files = outcome.files();
    let names = files.iter().take(SHOWN);
    let names = Vec::from_iter(names.map(|file| format!("'{}'", one_line(file.path())))).join(", ");
    let more = match files.len() {
        0 => return None,
        1..=SHOWN => String::new(),
        count => format!(" and {} more", count - SHOWN),
    };
    Some(format!(
        "the snippet wrote {names}{more}, which will not be kept; to keep files, pass --workspace DIR"
    ))
}

fn draw_cause(outcome: &Outcome, filename: &str, code: &str, max_output: u64) {
    let group = match outcome.error() {
        Some(exception) => {
            let room = excerpt::max_value_bytes(max_output);
            let frames = excerpt::head(frames_worth_showing(exception), room);
            let end = if ends_mid_line(&frames) { "\n" } else { "" };
            terminal::eprint(format_args!("{}{end}", harmless(&frames)));
            exception_group(exception, filename, code, room)
        }
        None => {
            let cause = outcome.summary().trim_start_matches("Error: ");
            let title = Level::ERROR.primary_title(harmless(cause));
            let (limit, line) = (outcome.limit(), outcome.line());
            let place = limit
                .and(line)
                .and_then(|line| place(filename, code, line, None));
            let help = limit.map(|limit| Level::HELP.message(how_to_raise(limit)));
            title.elements(place).elements(help)
        }
    };
    terminal::eprint(format_args!("{}\n", Renderer::styled().render(&[group])));
}

pub fn ends_mid_line(text: &str) -> bool {
    !text.is_empty() && !text.ends_with('\n')
}

fn how_to_raise(limit: Limit) -> String {
    let flag = limit.setting().spell_change();
    format!("raise it with {flag}, or with {limit} under [limits] in the allowlist")
}

/// The traceback without its last line, or nothing if its only frame is the line that we draw.
fn frames_worth_showing(exception: &Exception) -> &str {
    let traceback = exception.traceback();
    let frames = traceback.matches("  File \"").count();
    if frames <= usize::from(exception.line().is_some()) {
        return "";
    }
    let advice = advice(exception).map_or(0, |advice| ". ".len() + advice.len());
    let frames = traceback[..traceback.trim_end().len() - advice]
        .strip_suffix(exception.message().trim_end())
        .map(|rest| rest.trim_end_matches([':', ' ']))
        .and_then(|rest| rest.strip_suffix(exception.type_name()));
    frames
        .filter(|frames| frames.ends_with('\n'))
        .unwrap_or(traceback)
}

/// "Did you mean", which Python adds to a traceback's last line and not to the message.
fn advice(exception: &Exception) -> Option<&str> {
    let last_line = exception.traceback().trim_end().lines().next_back()?;
    let (_, after) = last_line.split_once(exception.message())?;
    let advice = after.strip_prefix(". ");
    advice.filter(|advice| advice.starts_with("Did you "))
}

fn exception_group<'a>(
    exception: &'a Exception,
    filename: &'a str,
    code: &str,
    room: usize,
) -> Group<'a> {
    let place = (exception.line()).and_then(|line| place(filename, code, line, Some(exception)));
    let hint = exception
        .hint()
        .or_else(|| advice(exception))
        .map(|hint| Level::HELP.message(harmless(hint)));
    let title = Level::ERROR.primary_title(harmless(&excerpt::head(exception, room)).into_owned());
    title.elements(place).elements(hint)
}

/// The line of this number, marked where `exception` says, or else as a whole.
fn place<'a>(
    filename: &str,
    code: &str,
    number: u32,
    exception: Option<&Exception>,
) -> Option<Snippet<'a, Annotation<'a>>> {
    // As Python reads it: no BOM, and a lone carriage return ends a line too.
    let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let line = code
        .split(['\n', '\r'])
        .nth((number as usize).checked_sub(1)?)?;
    let (line, span) = harmless_with_span(line, exception);
    let source = Snippet::source(line)
        .line_start(number as usize)
        .path(one_line(filename));
    Some(source.annotation(AnnotationKind::Primary.span(span)))
}

/// The line as it is safe to draw, and the bytes of it that are at fault.
fn harmless_with_span(line: &str, exception: Option<&Exception>) -> (String, Range<usize>) {
    let offset = |column: u32| {
        let character = line.char_indices().nth(column.saturating_sub(1) as usize);
        character.map_or(line.len(), |(offset, _)| offset)
    };
    let start = exception
        .and_then(Exception::column)
        .map_or(line.len() - line.trim_start().len(), offset);
    let end = exception
        .and_then(Exception::end_column)
        .map_or(line.trim_end().len(), offset)
        .max(start);
    let shown = |offset| harmless(&line[..offset]).len();
    (harmless(line).into_owned(), shown(start)..shown(end))
}

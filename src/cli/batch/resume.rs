//! Resumes from the results that an earlier command left.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use snipbox::{Limits, Status};

use super::entry::Entry;
use super::lines::Lines;
use super::problems::{Problems, shown};
use super::tally::{Counted, Tally, Verdict};
use crate::cli::failure::Failure;
use crate::cli::files::RestOfLine;
use crate::cli::terminal::{self, one_line};

/// What the results must be for.
pub struct Tasks<'a> {
    pub lines: &'a mut Lines,
    pub problems: Option<&'a Problems>,
    pub limits: &'a Limits,
}

#[derive(Deserialize)]
struct Recorded {
    id: Box<RawValue>,
    passed: bool,
    status: Option<Status>,
    failure: Option<RecordedFailure>,
    /// Older results have neither this nor `lacked`.
    digest: Option<String>,
    lacked: Option<Vec<RecordedDenial>>,
    #[serde(default)]
    denials: Vec<RecordedDenial>,
}

#[derive(Deserialize)]
struct RecordedFailure {
    message: String,
}

#[derive(Deserialize)]
struct RecordedDenial {
    name: String,
    hint: String,
}

impl Recorded {
    fn counted(&self, problem: Option<usize>) -> Counted<'_> {
        let lacked = self.lacked.as_ref().unwrap_or(&self.denials);
        Counted {
            verdict: Verdict::new(self.passed, self.status),
            lacked: lacked.iter().map(|it| (&*it.name, &*it.hint)).collect(),
            failure: self.failure.as_ref().map(|it| &*it.message),
            problem,
        }
    }
}

enum Found {
    /// With the length of its line.
    Result(Recorded, u64),
    /// Nothing, or a result that was being written.
    End,
    SomethingElse,
}

/// Takes from `tasks` those that have a result in `file`, and cuts off a half-written last line.
/// A file that holds anything else is left as it is.
pub fn skip_done(file: &File, path: &Path, tasks: Tasks) -> Result<Tally, Failure> {
    let refuse = |number: u64, cause: &str| {
        Failure::usage(format_args!(
            "{}:{number}: cannot resume: {cause}; give the same tasks as before, or another --output",
            one_line(&path.to_string_lossy())
        ))
    };
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let (mut tally, mut whole_bytes) = (Tally::default(), 0);
    let (mut unchecked, mut mended) = (0, 0);
    loop {
        let number = tally.tasks + 1;
        let found = read_result(&mut reader).map_err(|error| Failure::file(path, error))?;
        let (recorded, length) = match found {
            Found::Result(recorded, length) => (recorded, length),
            Found::End => break,
            Found::SomethingElse => {
                return Err(refuse(number, "this line is no result of a batch"));
            }
        };
        let Some(line) = tasks.lines.next().transpose()? else {
            return Err(refuse(number, "there are more results than tasks"));
        };
        let (identity, _) = Entry::read(&line, tasks.problems, tasks.limits);
        let counted = recorded.counted(identity.problem);
        let task = || format!("{}:{}", one_line(&tasks.lines.name), line.number);
        let (was, is) = (
            recorded.id.get(),
            identity.id.as_deref().map_or("null", RawValue::get),
        );
        let has_changed = recorded.digest != identity.digest;
        if counted.verdict == Verdict::NotRun {
            // It may have been mended since, and so have another id. No pass rests on it.
            mended += u64::from(has_changed && identity.digest.is_some());
        } else if !is_same_json(was, is) {
            let (was, is, task) = (shown(was), shown(is), task());
            let cause = format!("this result has the id {was}, and the task at {task} has {is}");
            return Err(refuse(number, &cause));
        } else if recorded.digest.is_none() && tasks.problems.is_none() {
            unchecked += 1;
        } else if has_changed {
            let changed = match tasks.problems {
                Some(_) => format!("the sample at {}, or its problem,", task()),
                None => format!("the task at {}", task()),
            };
            let cause = format!("{changed} has changed since it got this result");
            return Err(refuse(number, &cause));
        }
        tally.add(counted);
        whole_bytes += length;
    }
    file.set_len(whole_bytes)
        .map_err(|error| Failure::file(path, error))?;
    if unchecked > 0 {
        terminal::warning(&format!(
            "an earlier version wrote {unchecked} of the results, so only their ids tie them to \
             the tasks; if those have changed, give another --output"
        ));
    }
    if mended > 0 {
        terminal::warning(&format!(
            "{mended} of the lines that could not be run may have been mended since, but keep \
             their failure; to grade them, give another --output"
        ));
    }
    tally.resumed = tally.tasks;
    Ok(tally)
}

/// Parses a line as a stream, since a result can be many times `max_memory`.
fn read_result(reader: &mut impl BufRead) -> io::Result<Found> {
    let Some(&first) = reader.fill_buf()?.first() else {
        return Ok(Found::End);
    };
    let mut line = RestOfLine::new(reader);
    let parsed = serde_json::from_reader(BufReader::new(&mut line));
    io::copy(&mut line, &mut io::sink())?;
    Ok(match (parsed, line.has_newline) {
        (Err(error), _) if error.is_io() => return Err(error.into()),
        (Ok(recorded), true) => Found::Result(recorded, line.length),
        (Ok(_), false) => Found::End,
        (Err(error), false) if first == b'{' && !error.is_data() => Found::End,
        (Err(_), _) => Found::SomethingElse,
    })
}

/// A result may escape a character that its task did not.
fn is_same_json(one: &str, other: &str) -> bool {
    let value = |json| serde_json::from_str::<serde_json::Value>(json).ok();
    one == other || value(one).is_some_and(|one| Some(one) == value(other))
}

//! Resumes from the results that an earlier command left.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use snipbox::Status;

use super::lines::Lines;
use super::tally::{Tally, Verdict};
use super::task::id_of;
use crate::cli::failure::Failure;
use crate::cli::files::RestOfLine;
use crate::cli::terminal::one_line;
use crate::reply::excerpt;

#[derive(Deserialize)]
struct Recorded {
    id: Box<RawValue>,
    passed: bool,
    status: Option<Status>,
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
pub fn skip_done(file: &File, path: &Path, tasks: &mut Lines) -> Result<Tally, Failure> {
    let refuse = |number: u64, cause: &str| {
        Failure::usage(format_args!(
            "{}:{number}: cannot resume, since {cause}; give the same tasks as before, or another --output",
            one_line(&path.to_string_lossy())
        ))
    };
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let (mut tally, mut whole_bytes) = (Tally::default(), 0);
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
        let Some(line) = tasks.next().transpose()? else {
            return Err(refuse(number, "there are more results than tasks"));
        };
        let verdict = Verdict::new(recorded.passed, recorded.status);
        let (was, is) = (
            recorded.id.get(),
            id_of(&line).map_or("null", RawValue::get),
        );
        // A line that could not be run may have been fixed since, and so have another id.
        if verdict != Verdict::NotRun && !is_same_json(was, is) {
            let [was, is] = [was, is].map(|id| one_line(&excerpt::head(id, 100)));
            let task = format!("{}:{}", one_line(&tasks.name), line.number);
            let cause = format!("this result has the id {was}, and the task at {task} has {is}");
            return Err(refuse(number, &cause));
        }
        tally.add(verdict);
        whole_bytes += length;
    }
    file.set_len(whole_bytes)
        .map_err(|error| Failure::file(path, error))?;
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

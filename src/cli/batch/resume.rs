//! Goes on from the results that an earlier command left.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use snipbox::Status;

use super::lines::Lines;
use super::tally::{Tally, Verdict};
use super::task::id_of;
use crate::cli::excerpt;
use crate::cli::failure::Failure;
use crate::cli::terminal::one_line;

#[derive(Deserialize)]
struct Recorded<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    passed: bool,
    status: Option<Status>,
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
    let (mut reader, mut json) = (BufReader::new(file), Vec::new());
    let (mut tally, mut whole_bytes) = (Tally::default(), 0);
    loop {
        json.clear();
        let read = reader.read_until(b'\n', &mut json);
        let (read, number) = (
            read.map_err(|error| Failure::file(path, error))?,
            tally.tasks + 1,
        );
        let recorded = match (serde_json::from_slice::<Recorded>(&json), json.last()) {
            (Ok(recorded), Some(b'\n')) => recorded,
            (Ok(_), _) | (_, None) => break,
            (Err(error), Some(last)) if *last != b'\n' && json[0] == b'{' && !error.is_data() => {
                break;
            }
            (Err(_), _) => return Err(refuse(number, "this line is no result of a batch")),
        };
        let Some(line) = tasks.next().transpose()? else {
            return Err(refuse(number, "there are more results than tasks"));
        };
        let verdict = Verdict::new(recorded.passed, recorded.status);
        let (was, is) = (
            recorded.id.get(),
            id_of(&line).map_or("null", RawValue::get),
        );
        // A line that could not be run may have been mended since.
        if verdict != Verdict::NotRun && !is_same_json(was, is) {
            let [was, is] = [was, is].map(|id| one_line(&excerpt::head(id, 100)));
            let task = format!("{}:{}", one_line(&tasks.name), line.number);
            let cause = format!("this result has the id {was}, and the task at {task} has {is}");
            return Err(refuse(number, &cause));
        }
        tally.add(verdict);
        whole_bytes += read as u64;
    }
    file.set_len(whole_bytes)
        .map_err(|error| Failure::file(path, error))?;
    tally.resumed = tally.tasks;
    Ok(tally)
}

/// A result may escape a character that its task did not.
fn is_same_json(one: &str, other: &str) -> bool {
    let value = |json| serde_json::from_str::<serde_json::Value>(json).ok();
    one == other || value(one).is_some_and(|one| Some(one) == value(other))
}

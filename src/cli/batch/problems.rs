//! The file that `--problems` names.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use sha2::{Digest, Sha256};
use snipbox::Value;

use super::lines::{Line, Lines};
use crate::cli::failure::Failure;
use crate::cli::terminal::one_line;
use crate::problem::{Problem, field};
use crate::reply::excerpt;
use crate::value::codec::{Reader, Writer};

/// Of a line, or of a file that is one JSON array. Some of APPS's problems have tens of megabytes.
const MAX_LENGTH: u64 = 1 << 30;

/// APPS has `id` in its files, and `problem_id` once `datasets` has loaded it.
const ID_FIELDS: [&str; 3] = ["task_id", "problem_id", "id"];

pub struct Problems {
    pub name: String,
    /// In the file's order.
    pub entries: Vec<Entry>,
    places: HashMap<String, usize>,
    /// The rows wait on disk, since APPS has over a gigabyte of them.
    rows: Mutex<File>,
}

pub struct Entry {
    pub id: String,
    /// Of the fields that are read.
    pub digest: [u8; 32],
    offset: u64,
    length: usize,
}

impl Problems {
    pub fn load(path: &Path) -> Result<Self, Failure> {
        let mut lines = Lines::open(path, MAX_LENGTH)?;
        let mut problems = Self {
            name: one_line(&lines.name),
            entries: Vec::new(),
            places: HashMap::new(),
            rows: Mutex::new(tempfile::tempfile().map_err(no_room)?),
        };
        while let Some(line) = lines.next().transpose()? {
            let (number, mut json) = (line.number, problems.text_of(line)?);
            // One document, which may take up the rest of the file.
            if json.trim_start().starts_with('[') || json.trim() == "{" {
                let mut last = number;
                while let Some(line) = lines.next().transpose()? {
                    json.extend((last..line.number).map(|_| '\n'));
                    last = line.number;
                    json += &problems.text_of(line)?;
                    if json.len() as u64 > MAX_LENGTH {
                        return Err(problems.refuse(last, "it is too large; save it as JSON Lines"));
                    }
                }
            }
            let rows = match parse(&json) {
                Ok(Value::List(rows)) => rows,
                Ok(row) => vec![row],
                Err(error) => return Err(problems.refuse(number, error)),
            };
            rows.iter().try_for_each(|row| problems.add(row, number))?;
        }
        if problems.entries.is_empty() {
            return Err(Failure::usage(format_args!(
                "{} holds no problem",
                problems.name
            )));
        }
        Ok(problems)
    }

    fn text_of(&self, line: Line) -> Result<String, Failure> {
        (line.text).map_err(|cause| self.refuse(line.number, Failure::from(cause).message()))
    }

    fn refuse(&self, line: u64, cause: impl Display) -> Failure {
        Failure::usage(format_args!("{}:{line}: {cause}", self.name))
    }

    fn add(&mut self, row: &Value, line: u64) -> Result<(), Failure> {
        let place = self.entries.len();
        let has_tests = |name: &&str| field(row, name).is_some();
        let id = id_of(row).and_then(id_text);
        // One of APPS's problems may well have no tests, which fails only its own samples.
        let is_known =
            Problem::TEST_FIELDS.iter().any(has_tests) || field(row, "question").is_some();
        let Some(id) = id.filter(|_| is_known) else {
            let cause = format_args!(
                "problem {} lacks a `task_id` or its tests; --problems takes the file of \
                 HumanEval, MBPP, BigCodeBench, ClassEval or APPS, and the samples come before it",
                place + 1
            );
            return Err(self.refuse(line, cause));
        };
        if self.places.insert(id.clone(), place).is_some() {
            let cause = format_args!("two problems have the id {}; leave one out", shown(&id));
            return Err(self.refuse(line, cause));
        }
        let kept = |name: &&str| Some(((*name).into(), field(row, name)?.clone()));
        let row = Value::Dict(Problem::FIELDS.iter().filter_map(kept).collect());
        let mut encoded = Writer(Vec::new());
        encoded.value(&row);
        let rows = self.rows.get_mut().unwrap_or_else(PoisonError::into_inner);
        let offset = rows.stream_position().map_err(no_room)?;
        rows.write_all(&encoded.0).map_err(no_room)?;
        self.entries.push(Entry {
            id,
            digest: Sha256::digest(row.to_json()).into(),
            offset,
            length: encoded.0.len(),
        });
        Ok(())
    }

    /// Where in `entries` the problem with this id is.
    pub fn find(&self, id: &Value) -> Option<usize> {
        let id = id_text(id)?;
        // MBPP's problem 2 is "Mbpp/2" in many files of samples, and APPS's is "0002".
        let number = || {
            let (benchmark, digits) = id.split_once('/').unwrap_or(("apps", &id));
            let is_numbered = ["mbpp", "apps"].contains(&&*benchmark.to_lowercase());
            Some(
                digits
                    .parse::<u64>()
                    .ok()
                    .filter(|_| is_numbered)?
                    .to_string(),
            )
        };
        (self.places.get(&id).or_else(|| self.places.get(&number()?))).copied()
    }

    pub fn row(&self, place: usize) -> Result<Value, Failure> {
        let entry = &self.entries[place];
        let mut bytes = vec![0; entry.length];
        let mut rows = self.rows.lock().unwrap_or_else(PoisonError::into_inner);
        (rows.seek(SeekFrom::Start(entry.offset)))
            .and_then(|_| rows.read_exact(&mut bytes))
            .map_err(no_room)?;
        drop(rows);
        Reader::new(&bytes, u64::MAX).value().map_err(no_room)
    }
}

/// An error names no line 1, which would be taken for the file's.
pub fn parse(json: &str) -> Result<Value, String> {
    Value::from_python_json(json)
        .map_err(|error| error.to_string().replace("line 1 column", "column"))
}

/// The id of a problem, or of the problem that a sample is for.
pub fn id_of(row: &Value) -> Option<&Value> {
    ID_FIELDS.iter().find_map(|name| field(row, name))
}

/// 2, "2" and 2.0 are one id, since tools turn each into the others.
fn id_text(id: &Value) -> Option<String> {
    match id {
        Value::Str(text) => Some(text.clone()),
        Value::Int(_) => Some(id.to_string()),
        Value::Float(number) => Some(number.to_string()),
        _ => None,
    }
}

pub fn shown(id: &str) -> String {
    one_line(&excerpt::head(id, 100))
}

fn no_room(error: impl Display) -> Failure {
    let cause = format!("cannot keep the problems in a temporary file: {error}; set TMPDIR");
    Failure::file(std::env::temp_dir(), io::Error::other(cause))
}

//! What a line stands for: a task, or with `--problems` a sample.

use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use snipbox::batch::Task;
use snipbox::{Limits, Value};

use super::lines::Line;
use super::problems::{self, Problems};
use crate::cli::failure::Failure;
use crate::problem::{Answer, Problem, field};

/// Which task a result is for.
#[derive(Default)]
pub struct Identity {
    pub id: Option<Box<RawValue>>,
    /// Of its content, if it can be read.
    pub digest: Option<String>,
    /// Where its problem is among the problems.
    pub problem: Option<usize>,
}

/// A line that can be read.
pub enum Entry<'a> {
    Task(Box<Task>),
    Sample {
        problems: &'a Problems,
        problem: usize,
        text: String,
        stands_alone: bool,
    },
}

impl<'a> Entry<'a> {
    /// The identity has as much as could be read of a line that fails.
    pub fn read(
        line: &Line,
        problems: Option<&'a Problems>,
        limits: &Limits,
    ) -> (Identity, Result<Self, Failure>) {
        let mut identity = Identity::default();
        let entry = match (&line.text, problems) {
            (Err(cause), _) => Err((*cause).into()),
            (Ok(json), None) => Self::task(json, limits, &mut identity),
            (Ok(json), Some(problems)) => Self::sample(json, problems, &mut identity),
        };
        (identity, entry)
    }

    fn task(json: &str, limits: &Limits, identity: &mut Identity) -> Result<Self, Failure> {
        identity.id = Task::id_in_json(json);
        let task = Task::from_json(json, limits).map_err(|error| {
            let is_sample = |row: Value| field(&row, "task_id").is_some();
            match json.contains("\"task_id\"") && parse(json).is_ok_and(is_sample) {
                true => Failure::task(format_args!(
                    "{error}. For a benchmark's samples, name its file with --problems"
                )),
                false => error.into(),
            }
        })?;
        identity.digest = Some(task.digest());
        Ok(Self::Task(Box::new(task)))
    }

    fn sample(
        json: &str,
        problems: &'a Problems,
        identity: &mut Identity,
    ) -> Result<Self, Failure> {
        let sample = parse(json)?;
        let Some(id) = problems::id_of(&sample) else {
            return Err(Failure::task(
                "a sample is a JSON object on one line, with `task_id` and either `completion` or \
                 `solution`",
            ));
        };
        identity.id = RawValue::from_string(id.to_json()).ok();
        identity.problem = problems.find(id);
        let Some(problem) = identity.problem else {
            let (file, id) = (&problems.name, problems::shown(&id.to_json()));
            return Err(Failure::task(format_args!(
                "{file} has no problem with the id {id}"
            )));
        };
        let solution = field(&sample, "solution");
        let text = solution.or_else(|| field(&sample, "completion"));
        let Some(text) = text.and_then(Value::as_str) else {
            return Err(Failure::task(
                "a sample needs `completion` or `solution`, as text",
            ));
        };
        // Not the task's digest, which would change whenever programs came to be found better.
        let digest = Sha256::new()
            .chain_update(problems.entries[problem].digest)
            .chain_update([u8::from(solution.is_some())])
            .chain_update(text);
        let hex = |byte: &u8| format!("{byte:02x}");
        identity.digest = Some(digest.finalize()[..16].iter().map(hex).collect());
        Ok(Self::Sample {
            problems,
            problem,
            text: text.to_owned(),
            stands_alone: solution.is_some(),
        })
    }

    /// The inner error is the line's or its problem's.
    pub fn into_task(self, limits: &Limits) -> Result<Result<Task, Failure>, Failure> {
        let (row, text, stands_alone) = match self {
            Self::Task(task) => return Ok(Ok(*task)),
            Self::Sample {
                problems,
                problem,
                text,
                stands_alone,
            } => (problems.row(problem)?, text, stands_alone),
        };
        let answer = match stands_alone {
            true => Answer::Solution(&text),
            false => Answer::Completion(&text),
        };
        Ok(match Problem::from_row(&row) {
            Ok(problem) => Task::from_value(problem.into_task(answer), limits).map_err(Into::into),
            Err(cause) => Err(Failure::task(format_args!("in its problem, {cause}"))),
        })
    }
}

/// Other keys of a sample, such as its tokens' probabilities, may be many.
fn parse(json: &str) -> Result<Value, Failure> {
    const MAX_SIZE: u64 = 64 << 20;
    if Value::measure_json(json).map_err(Failure::task)? > MAX_SIZE {
        return Err(Failure::too_large(format_args!(
            "the sample would take more than {} of memory; leave out what is not graded",
            Limits::format_size(MAX_SIZE)
        )));
    }
    problems::parse(json).map_err(Failure::task)
}

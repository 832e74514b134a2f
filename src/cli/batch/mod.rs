//! `snipbox batch`.

mod grader;
mod lines;
mod output;
mod progress;
mod resume;
mod tally;
mod task;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use clap::ValueHint;
use indicatif::ProgressBar;
use snipbox::{CancelHandle, Snippet};

use self::grader::{Grader, Record};
use self::lines::{Line, Lines};
use self::output::Output;
use self::tally::Tally;
use super::args::{AllowlistArgs, SandboxArgs};
use super::failure::{Exit, Failure};
use super::files;
use super::inputs::InputArgs;
use super::interrupt::{self, OpenSandbox};
use super::terminal::{self, one_line};
use crate::batch::queue::{Jobs, Next};

const EXAMPLES: &str = "\
Examples:
  snipbox batch --cpu-time 2s tasks.jsonl
  snipbox batch tasks.jsonl --output results.jsonl --resume

A task is one line of JSON. It needs only `code`, and may also have `inputs` and `files`:
  {\"id\": \"echo\", \"code\": \"print(int(input()) + 1)\", \"stdin\": \"41\\n\", \"expect_stdout\": \"42\\n\"}

Exits with 1 if a task did not pass.";

/// More can only be a mistake: each job has a thread and an interpreter.
const MAX_JOBS: usize = 1024;

/// How often a wait for a result looks for Ctrl-C.
const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("allowlist", |arg| arg.default_value("script")))]
#[command(mut_arg("isolation", |arg| arg.default_value("process")))]
pub struct Args {
    /// A file of JSON Lines, or - for stdin
    #[arg(value_hint = ValueHint::FilePath)]
    tasks: PathBuf,
    /// How many tasks run at once [default: the number of processors]
    #[arg(short, long, value_name = "COUNT", value_parser = job_count)]
    jobs: Option<NonZeroUsize>,
    /// Write the results to this file, in place of stdout. It is never overwritten
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Keep the results that the file has, and run the tasks that follow them
    #[arg(long, requires = "output")]
    resume: bool,
    /// With --output, print the summary on stdout as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    allowlist: AllowlistArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(super) fn job_count(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse::<NonZeroUsize>().ok();
    count
        .filter(|count| count.get() <= MAX_JOBS)
        .ok_or_else(|| format!("write a number from 1 to {MAX_JOBS}"))
}

/// An error ends the batch, but only after the results that come before it.
type Batch = Jobs<Result<Line, Failure>, Result<Option<Record>, Failure>>;

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let started = Instant::now();
        let allowlist = self.allowlist.load()?;
        let max_memory = self.sandbox.max_memory(&allowlist);
        let inputs = self.inputs.load(files::is_stdin(&self.tasks), max_memory)?;
        let jobs = self.jobs.unwrap_or_else(snipbox::batch::default_jobs);
        let builder = self.sandbox.builder_for_jobs(allowlist, jobs)?;
        let mut lines = Lines::open(&self.tasks)?;
        let (mut output, mut tally) = self.open_output(&mut lines)?;

        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(builder)?;
        if inputs.iter().next().is_some() {
            // A bad name is the command's fault, and not that of every task.
            sandbox.run(inputs.give_to(Snippet::new("").cancel_handle(cancel.clone())))?;
        }
        let grader = Grader {
            sandbox: sandbox.clone(),
            inputs,
            cancel: cancel.clone(),
        };
        let bar = progress::bar(&self.tasks, tally.tasks);
        let batch = start(lines, jobs, grader, bar.clone())?;
        let is_complete = collect(&batch, &mut output, &mut tally, &cancel, &bar);
        cancel.cancel();
        drop(batch);
        bar.finish_and_clear();

        if tally.tasks > 0 || is_complete.is_ok() {
            terminal::eprint(tally.draw(started.elapsed()));
        }
        if !matches!(is_complete, Ok(true)) && self.file().is_some() && tally.tasks > 0 {
            terminal::warning("the batch was stopped before its end; go on with --resume");
        }
        let is_complete = is_complete?;
        if is_complete && tally.tasks == 0 {
            terminal::warning(&format!(
                "{} holds no task",
                one_line(&files::name(&self.tasks))
            ));
        }
        if self.json && self.file().is_some() {
            terminal::print_json(&tally);
        }
        Ok(match is_complete {
            false => Exit::Cancelled,
            true if tally.passed < tally.tasks => Exit::Found,
            true => Exit::Ok,
        })
    }

    fn file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| *path != "-")
    }

    fn open_output(&self, tasks: &mut Lines) -> Result<(Output, Tally), Failure> {
        match (self.file(), self.resume) {
            (Some(path), true) => Output::resume(path, tasks),
            (Some(path), false) => Ok((Output::create(path)?, Tally::default())),
            (None, true) => Err(Failure::usage("--resume needs a file as its --output")),
            (None, false) => Ok((Output::stdout(), Tally::default())),
        }
    }
}

/// Reads on a thread of its own, since whoever writes the tasks may be waiting for a result.
fn start(
    mut lines: Lines,
    jobs: NonZeroUsize,
    grader: Grader,
    bar: ProgressBar,
) -> Result<Batch, Failure> {
    let batch = Batch::new(jobs, move |line| {
        let record = line.and_then(|line| grader.grade(&line));
        bar.inc(1);
        let size = record.iter().flatten().map(Record::size).sum();
        (record, size)
    });
    let queue = Arc::clone(&batch);
    let read = move || {
        while queue.wait_for_capacity()
            && let Some(line) = lines.next()
        {
            let size = line.iter().flat_map(|it| &it.bytes).map(Vec::len).sum();
            let is_last = line.is_err();
            queue.push(line, size);
            if is_last {
                break;
            }
        }
        queue.close();
    };
    thread::Builder::new()
        .spawn(read)
        .map_err(|error| Failure::unavailable(format_args!("no thread could be made: {error}")))?;
    Ok(batch)
}

/// Writes the results. Returns `false` if Ctrl-C came first, or their reader left.
fn collect(
    batch: &Batch,
    output: &mut Output,
    tally: &mut Tally,
    cancel: &CancelHandle,
    bar: &ProgressBar,
) -> Result<bool, Failure> {
    // The output is flushed whenever the next result is not ready yet.
    let mut wait = Duration::ZERO;
    loop {
        let next = batch.next(Instant::now() + wait);
        if let Next::Result(Ok(Some(record))) = next {
            if !output.write(&record, bar)? {
                return Ok(false);
            }
            tally.add(record.verdict());
            wait = Duration::ZERO;
            continue;
        }
        let has_reader = output.flush()?;
        match next {
            Next::Result(Err(failure)) => return Err(failure),
            Next::End => return Ok(true),
            Next::TimedOut if has_reader && !cancel.is_cancelled() => wait = CANCEL_POLL_INTERVAL,
            _ => return Ok(false),
        }
    }
}

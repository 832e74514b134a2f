//! `snipbox batch`.

mod entry;
mod grader;
mod lacks;
mod lines;
mod output;
mod pass_at;
mod problems;
mod progress;
mod resume;
mod tally;

use std::num::{NonZeroU64, NonZeroUsize};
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
use self::pass_at::Benchmark;
use self::problems::Problems;
use self::resume::Tasks;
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
  snipbox batch samples.jsonl --problems HumanEval.jsonl.gz --output results.jsonl

A task is one line of JSON. It has `code`, and perhaps `expect_stdout` or a list of `tests`:
  {\"id\": \"echo\", \"code\": \"print(int(input()) + 1)\", \"stdin\": \"41\\n\", \"expect_stdout\": \"42\\n\"}
With --problems, a line is a sample, with a `completion` of the prompt or a whole `solution`:
  {\"task_id\": \"HumanEval/0\", \"completion\": \"    return False\"}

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
    /// A file of JSON Lines, gzipped or not, or - for stdin
    #[arg(value_hint = ValueHint::FilePath)]
    tasks: PathBuf,
    /// Grade samples against this file of HumanEval, MBPP, BigCodeBench, ClassEval or APPS
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    problems: Option<PathBuf>,
    /// Give pass@k for each of these [default: 1,10,100]
    #[arg(
        long,
        value_name = "K,...",
        value_delimiter = ',',
        requires = "problems"
    )]
    pass_at: Vec<NonZeroU64>,
    /// Run none of a program's tests after the first that it fails
    #[arg(long)]
    fail_fast: bool,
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
        let limits = self.sandbox.limits(&allowlist);
        let inputs = self.inputs.load(self.reads_stdin()?, limits.max_memory)?;
        let jobs = self.jobs.unwrap_or_else(snipbox::batch::default_jobs);
        let builder = self.sandbox.builder_for_jobs(allowlist, jobs)?;
        let mut lines = Lines::open(&self.tasks, lines::MAX_LENGTH)?;
        let problems = self.problems.as_deref().map(Problems::load);
        let problems = problems.transpose()?.map(Arc::new);
        let (mut output, mut tally) = self.open_output(Tasks {
            lines: &mut lines,
            problems: problems.as_deref(),
            limits: &limits,
        })?;

        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(builder)?;
        if inputs.iter().next().is_some() {
            // A bad name is the command's fault, and not that of every task.
            sandbox.run(inputs.give_to(Snippet::new("").cancel_handle(cancel.clone())))?;
        }
        let grader = Grader {
            sandbox: sandbox.clone(),
            problems: problems.clone(),
            inputs,
            fail_fast: self.fail_fast,
            cancel: cancel.clone(),
        };
        let bar = progress::bar(&self.tasks, tally.tasks);
        let batch = start(lines, jobs, grader, bar.clone())?;
        let is_complete = collect(&batch, &mut output, &mut tally, &cancel, &bar);
        cancel.cancel();
        drop(batch);
        bar.finish_and_clear();

        if let (Some(problems), Ok(true)) = (&problems, &is_complete) {
            let benchmark = Benchmark::new(problems, &tally.samples, tally.tasks, &self.pass_at);
            tally.benchmark = Some(benchmark);
        }
        if tally.tasks > 0 || is_complete.is_ok() {
            tally.print(started.elapsed());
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

    fn reads_stdin(&self) -> Result<bool, Failure> {
        let paths = self.problems.iter().chain([&self.tasks]);
        match paths.filter(|path| files::is_stdin(path)).count() {
            2 => Err(Failure::usage(
                "the samples and the problems cannot both be -; name a file",
            )),
            count => Ok(count == 1),
        }
    }

    fn file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| *path != "-")
    }

    fn open_output(&self, tasks: Tasks) -> Result<(Output, Tally), Failure> {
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
            let size = line.iter().flat_map(|it| &it.text).map(String::len).sum();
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
            tally.add(record.counted());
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

//! Times one job, read as JSON from stdin. `benches/compare/job.py` describes the fields.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU32;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use snipbox::{
    Allowlist, DockerOptions, Isolation, Outcome, ProcessOptions, Sandbox, Snippet, Status,
};

use crate::{Result, usage};

const RUNS_PER_WORKER: NonZeroU32 = NonZeroU32::new(10_000).unwrap();

#[derive(Deserialize)]
struct Job {
    engine: String,
    code: String,
    stdout: String,
    allowlist: String,
    setup: String,
    inputs: BTreeMap<String, snipbox::Value>,
    seconds: f64,
    min_runs: usize,
    pause: f64,
    threads: usize,
    image: Option<String>,
}

pub fn main() -> Result<()> {
    let job: Job = serde_json::from_reader(io::stdin().lock())?;
    let sandbox = job.sandbox()?;
    // Booting is no part of a run's memory.
    printed(sandbox.run(&job.setup)?)?;
    // This run also warms up.
    let memory = usage::peak_growth(|| job.run(&sandbox).map(drop)).unwrap_or(0);
    let timings: Vec<_> = thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| job.repeat(&sandbox));
        let threads: Vec<_> = (0..job.threads).map(spawn).collect();
        let results = threads.into_iter().map(|thread| thread.join().unwrap());
        results.collect::<Result<_>>()
    })?;
    let rate = |times: &Vec<f64>| times.len() as f64 / times.iter().sum::<f64>();
    let rate: f64 = timings.iter().map(rate).sum();
    let mut times = timings.concat();
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    let report = serde_json::json!({"median": median, "rate": rate, "memory": memory});
    println!("{report}");
    Ok(())
}

fn printed(outcome: Outcome) -> Result<String> {
    match outcome.status() {
        Status::Ok => Ok(outcome.stdout().to_owned()),
        _ => Err(outcome.summary().to_string().into()),
    }
}

impl Job {
    fn sandbox(&self) -> Result<Sandbox> {
        let builder = Sandbox::builder()
            .allowlist(Allowlist::preset(&self.allowlist)?)
            .timeout(Duration::from_secs(60))
            .max_source(16 << 20)
            .max_output(16 << 20);
        let builder = match self.engine.as_str() {
            "in-process" => builder,
            "no executor" => builder.executor(false),
            "reused" => builder
                .isolation(Isolation::Process)
                .process(ProcessOptions::new().runs_per_worker(RUNS_PER_WORKER)),
            "process" => builder.isolation(Isolation::Process),
            "docker" => {
                let image = self.image.as_deref().ok_or("no image was named")?;
                builder
                    .isolation(Isolation::Docker)
                    .docker(DockerOptions::new().image(image).pull(false))
            }
            other => return Err(format!("unknown engine {other}").into()),
        };
        Ok(builder.build()?)
    }

    fn run(&self, sandbox: &Sandbox) -> Result<String> {
        let add_input =
            |snippet: Snippet<'static>, (name, value): (&String, _)| snippet.input(name, value);
        let snippet = self.inputs.iter().fold(Snippet::new(&self.code), add_input);
        printed(sandbox.run(snippet)?)
    }

    /// The seconds that each run took.
    fn repeat(&self, sandbox: &Sandbox) -> Result<Vec<f64>> {
        let timed = || -> Result<f64> {
            thread::sleep(Duration::from_secs_f64(self.pause));
            let start = Instant::now();
            let stdout = self.run(sandbox)?;
            let seconds = start.elapsed().as_secs_f64();
            if stdout != self.stdout {
                return Err(format!("wrong output: {stdout:.60}").into());
            }
            Ok(seconds)
        };
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < self.min_runs || start.elapsed().as_secs_f64() < self.seconds {
            times.push(timed()?);
        }
        Ok(times)
    }
}

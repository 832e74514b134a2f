//! The soak: a great many runs, each one checked, and what the process holds before and after.

mod held;
mod hostile;
mod mix;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use snipbox::{Error, Isolation, Limit, Status};

use self::held::{Held, MIB};
use self::hostile::Hostile;
use self::mix::{Mix, builder};
use crate::Result;

const THREADS: u64 = 8;

/// What counts as flat, given that allocators keep some of what is freed.
const FLAT: f64 = 16.0 * MIB;

/// Rises with every answer, so that a hang shows.
static PROGRESS: AtomicU64 = AtomicU64::new(0);

const USAGE: &str = "usage: soak PHASE in-process|process COUNT, \
                     where PHASE is runs, hostile, names, sandboxes, sessions or stuck";

/// Each phase has a process of its own, so that none sees what another left.
pub fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(2).collect();
    let [phase, level, count] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let isolation = match level.as_str() {
        "in-process" => Isolation::InProcess,
        "process" => Isolation::Process,
        _ => return Err(USAGE.into()),
    };
    let count = count.parse()?;
    thread::spawn(watch_for_hangs);
    let start = Instant::now();
    let report = match phase.as_str() {
        "runs" => mixed_runs(isolation, count),
        "hostile" => {
            let hostile = Hostile::new(isolation)?;
            steady(count, 2, |number| hostile.run(number))
        }
        "names" => new_names(isolation, count),
        "sandboxes" => sandboxes(isolation, count),
        "sessions" => sessions(isolation, count),
        "stuck" => stuck_threads(isolation, count),
        _ => Err(USAGE.into()),
    };
    let report = report.map_err(|error| format!("{phase}, {level}: {error}"))?;
    println!(
        "| `{phase}` | {level} | {:.0?} | {report} |",
        start.elapsed()
    );
    Ok(())
}

fn watch_for_hangs() {
    loop {
        let before = PROGRESS.load(Relaxed);
        thread::sleep(Duration::from_secs(60));
        if PROGRESS.load(Relaxed) == before {
            eprintln!("error: no answer for a minute, after {before} answers");
            process::exit(1);
        }
    }
}

/// Runs `step` for each number below `count`, and judges what is held at the end against what was
/// held after the first fifth.
fn steady(count: u64, threads: u64, step: impl Fn(u64) -> Result<()> + Sync) -> Result<String> {
    let run = |from: u64, to: u64| -> Result<Held> {
        let next = AtomicU64::new(from);
        let work = || -> Result<()> {
            while let Some(number) = Some(next.fetch_add(1, Relaxed)).filter(|n| *n < to) {
                step(number).inspect_err(|_| next.store(to, Relaxed))?;
                PROGRESS.fetch_add(1, Relaxed);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|it| it.join().unwrap())
        })?;
        Held::settled()
    };
    let (warm, end) = (run(0, count / 5)?, run(count / 5, count)?);
    let report = format!("{count} right answers; after warm-up {warm}; at the end {end}");
    // A pool may grow by a thread for each caller, at any time.
    let is_flat = end.memory <= warm.memory + FLAT
        && end.threads <= warm.threads + threads
        && end.descriptors <= warm.descriptors + 4
        && end.children <= warm.children + 2;
    if is_flat {
        Ok(report)
    } else {
        Err(format!("not flat: {report}").into())
    }
}

fn mixed_runs(isolation: Isolation, count: u64) -> Result<String> {
    let before = Held::settled()?;
    let mix = Mix::new(isolation)?;
    let report = steady(count, THREADS, |number| mix.run(number))?;
    drop(mix);
    let after = Held::settled()?;
    if after.children > 0 || after.descriptors > before.descriptors {
        return Err(format!("held {before} at first, but {after} once dropped").into());
    }
    Ok(format!("{report}; once dropped {after}"))
}

fn sandboxes(isolation: Isolation, count: u64) -> Result<String> {
    steady(count, 1, |number| {
        let sandbox = builder(isolation, "standard")?.build()?;
        let outcome = sandbox.run(format!("print({number})"))?;
        mix::expect(&outcome, Status::Ok, &format!("{number}\n"))
    })
}

fn sessions(isolation: Isolation, count: u64) -> Result<String> {
    let sandbox = builder(isolation, "stdlib")?.build()?;
    steady(count, 1, |number| {
        let mut session = sandbox.session();
        session.run(format!(
            "import json\nkept = [{number}] * 9999\ndef f(): return kept[0]"
        ))?;
        let outcome = session.run("print(json.dumps(f()))")?;
        mix::expect(&outcome, Status::Ok, &format!("{number}\n"))
    })
}

/// RustPython keeps every identifier that it has seen.
fn new_names(isolation: Isolation, count: u64) -> Result<String> {
    let sandbox = builder(isolation, "minimal")?.build()?;
    sandbox.run("0")?;
    let before = Held::settled()?;
    for number in 0..count {
        let outcome = sandbox.run(format!("variable_{number} = 0"))?;
        mix::expect(&outcome, Status::Ok, "")?;
        PROGRESS.fetch_add(1, Relaxed);
    }
    let each = (Held::settled()?.memory - before.memory) / count as f64;
    Ok(format!("{each:.0} bytes for each of {count} new names"))
}

/// Starts up to `most` native calls that cannot be interrupted, until runs are refused.
fn stuck_threads(isolation: Isolation, most: u64) -> Result<String> {
    let builder = builder(isolation, "stdlib")?.timeout(Duration::from_millis(500));
    let sandbox = builder.build()?;
    for done in 0..most {
        match sandbox.run("import hashlib\nhashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)") {
            Ok(outcome) if outcome.limit() == Some(Limit::Timeout) => {}
            Err(Error::TooManyStuckThreads { count, .. }) => {
                let held = Held::settled()?;
                return Ok(format!(
                    "refused at {count} stuck threads, after {done} runs; {held}"
                ));
            }
            other => return Err(format!("{other:?}").into()),
        }
        PROGRESS.fetch_add(1, Relaxed);
    }
    let held = Held::settled()?;
    if held.threads > most / 2 {
        return Err(format!("{most} runs were never refused; {held}").into());
    }
    Ok(format!("{most} runs were stopped, at no cost; {held}"))
}

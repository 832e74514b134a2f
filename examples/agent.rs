//! An agent under process isolation. Its script gathers slow tools, and then waits for a person's
//! approval as a file on disk.
//!
//!     cargo run --example agent

use std::error::Error;
use std::time::Duration;

use serde::Serialize;
use snipbox::{
    Allowlist, Context, Finish, HostError, Isolation, Outcome, Sandbox, Snippet, Step, Value,
    escape_controls,
};

/// Who the agent works for. Tools see it; snippets do not.
struct User {
    name: &'static str,
}

const USER: User = User { name: "ada" };

#[derive(Serialize)]
struct Order {
    amount: f64,
    currency: &'static str,
}

/// A tool that waits, as a database would.
async fn orders(user: Context<User>, year: u16) -> Result<Vec<Order>, HostError> {
    tokio::time::sleep(Duration::from_millis(200)).await;
    let rows = match (user.name, year) {
        ("ada", 2021) => vec![(40.0, "EUR")],
        ("ada", 2024) => vec![(25.0, "GBP")],
        _ => vec![],
    };
    Ok(rows
        .into_iter()
        .map(|(amount, currency)| Order { amount, currency })
        .collect())
}

fn to_euros(amount: f64, currency: String) -> Result<f64, HostError> {
    match currency.as_str() {
        "EUR" => Ok(amount),
        "GBP" => Ok(amount * 1.2),
        _ => Err(HostError::new(
            "ValueError",
            format!("no rate for {currency}"),
        )),
    }
}

/// Stands in for a model, which would write each script from the observations so far.
fn next_script(observations: &[String]) -> &'static str {
    match observations.len() {
        0 => "import sqlite3",
        _ => {
            "\
import asyncio
years = await asyncio.gather(*map(orders, range(2005, 2025)))
total = sum(to_euros(**row) for rows in years for row in rows)
final_answer(total if approve(f'refund {total} EUR') else 0)"
        }
    }
}

/// What the model is told of a script.
fn observe(outcome: &Outcome) -> String {
    let hints = outcome.denials().iter().map(|denial| denial.hint());
    let hints = hints.collect::<Vec<_>>().join(" ");
    format!("{}{}. {hints}", outcome.stdout(), outcome.summary())
}

fn sandbox() -> Result<Sandbox, snipbox::Error> {
    Sandbox::builder()
        .allowlist(Allowlist::preset("script")?)
        .isolation(Isolation::Process)
        .timeout(Duration::from_secs(60))
        .awaitable_function("orders", ["year"], orders)
        .function("to_euros", ["amount", "currency"], to_euros)
        .function("final_answer", ["answer"], |answer: Value| {
            Ok(Finish(answer))
        })
        .build()
}

/// Runs a script to its end, through any number of approvals.
fn run(script: &str) -> Result<Outcome, Box<dyn Error>> {
    let snippet = Snippet::new(script).context(USER).pause_at("approve");
    let mut step = sandbox()?.start(snippet)?.until_pause()?;
    loop {
        let file = tempfile::NamedTempFile::new()?;
        match step {
            Step::Ended(outcome) => return Ok(outcome),
            Step::Paused(mut paused) => std::fs::write(&file, paused.dump())?,
            other => return Err(format!("the script stopped at {other:?}").into()),
        }
        // Hours may pass here, and another program may do the rest. No tool is called again.
        let paused = sandbox()?.load(&std::fs::read(&file)?)?.context(USER);
        let request = Value::Tuple(paused.call().args.clone()).to_string();
        println!("approved: {}", escape_controls(&request));
        step = paused.resume(Ok(Value::Bool(true))).until_pause()?;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // This program is its own worker. The call comes first, before the runtime starts threads.
    snipbox::serve_if_worker();
    // The async tools use this runtime's timers.
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();

    let mut observations = Vec::new();
    while observations.len() < 10 {
        let script = next_script(&observations);
        println!("{script}");
        let outcome = run(script)?;
        if outcome.finished_by().is_some() {
            println!(
                "answer: {} after {:.1?}",
                outcome.value(),
                outcome.duration()
            );
            assert_eq!(outcome.value(), &Value::Float(70.0));
            return Ok(());
        }
        let observation = observe(&outcome);
        println!("{}\n", escape_controls(&observation));
        observations.push(observation);
    }
    Err("the agent gave no answer in ten steps".into())
}

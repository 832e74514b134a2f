//! An agent's loop on tokio: a session, two tools and a final answer, under process isolation.
//!
//!     cargo run --example agent

use std::time::Duration;

use serde::Serialize;
use snipbox::{Allowlist, Context, Finish, HostError, Isolation, Outcome, Sandbox, Snippet, Value};

/// Who the agent works for. Tools see it; snippets do not.
struct User {
    name: &'static str,
}

#[derive(Serialize)]
struct Order {
    amount: f64,
    currency: &'static str,
}

/// A tool that waits, as a database would.
async fn orders(user: Context<User>, year: u16) -> Result<Vec<Order>, HostError> {
    tokio::time::sleep(Duration::from_millis(10)).await;
    let rows = match (user.name, year) {
        ("ada", 2024) => vec![(40.0, "EUR"), (25.0, "GBP")],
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

/// Stands in for a model, which would write each step from the observations so far.
fn next_step(observations: &[String]) -> &'static str {
    match observations.len() {
        0 => "rows = open('orders.csv').readlines()",
        1 => "rows = orders(year=2024)\nprint(rows)",
        _ => "final_answer(sum(to_euros(**row) for row in rows))",
    }
}

/// What the model is told of a step.
fn observe(outcome: &Outcome) -> String {
    let hint = outcome.error().and_then(|error| error.hint());
    format!(
        "{}{}. {}",
        outcome.stdout(),
        outcome.summary(),
        hint.unwrap_or("")
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // This program is its own worker. The call comes first, before the runtime starts threads.
    snipbox::serve_if_worker();
    let answer = tokio::runtime::Runtime::new()?.block_on(solve())?;
    println!("answer: {answer}");
    assert_eq!(answer, Value::Float(70.0));
    Ok(())
}

async fn solve() -> Result<Value, Box<dyn std::error::Error>> {
    let sandbox = Sandbox::builder()
        .allowlist(Allowlist::preset("standard")?)
        .isolation(Isolation::Process)
        .function("orders", ["year"], orders)
        .function("to_euros", ["amount", "currency"], to_euros)
        .function("final_answer", ["answer"], |answer: Value| {
            Ok(Finish(answer))
        })
        .build()?;

    let mut session = sandbox.session();
    let mut observations = Vec::new();
    while observations.len() < 10 {
        let code = next_step(&observations);
        println!("{code}");
        let outcome = session
            .run_async(Snippet::new(code).context(User { name: "ada" }))
            .await?;
        if outcome.finished_by().is_some() {
            return Ok(outcome.value().clone());
        }
        let observation = observe(&outcome);
        println!("{}\n", snipbox::escape_controls(&observation));
        observations.push(observation);
    }
    Err("the agent gave no answer in ten steps".into())
}

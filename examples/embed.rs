//! The smallest embedding: one sandbox, a snippet with an input, and a denial.
//!
//!     cargo run --example embed

use snipbox::{Allowlist, Sandbox, Snippet, Status};

// Lets in-process runs count their memory.
#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

fn main() -> Result<(), snipbox::Error> {
    let allowlist = Allowlist::preset("standard")?.allow_modules(["statistics"])?;
    let sandbox = Sandbox::builder().allowlist(allowlist).build()?;

    let code = "import statistics\nstatistics.median(prices)";
    let outcome = sandbox.run(Snippet::new(code).input("prices", [4.5, 3.0, 12.0]))?;
    let median: f64 = outcome.value().to_serde()?;
    println!("median: {median}");
    assert_eq!(median, 4.5);

    let outcome = sandbox.run("open('/etc/passwd')")?;
    println!("{}", outcome.summary());
    if let Some(hint) = outcome.error().and_then(|error| error.hint()) {
        println!("{hint}");
    }
    assert_eq!(outcome.status(), Status::Denied);
    Ok(())
}

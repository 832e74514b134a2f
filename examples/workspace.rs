//! Files in and out of a container's workspace. It needs a Docker engine.
//!
//!     cargo run --example workspace [IMAGE]

use snipbox::{Allowlist, DockerOptions, Sandbox, Status};

const CODE: &str = "
import csv

with open('orders.csv') as orders:
    total = sum(int(row['amount']) for row in csv.DictReader(orders))
with open('total.txt', 'w') as report:
    report.write(str(total))
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let image = std::env::args().nth(1);
    let options = DockerOptions::new()
        .image(image.as_deref().unwrap_or(DockerOptions::DEFAULT_IMAGE))
        .on_pull(|line| eprintln!("{line}"));
    let sandbox = Sandbox::builder()
        .allowlist(Allowlist::preset("unrestricted")?)
        .docker(options)
        .build()?;
    let workspace = sandbox
        .workspace()
        .expect("Docker isolation has a workspace");

    workspace.write("orders.csv", "item,amount\ntea,3\ncake,4\n")?;
    let outcome = sandbox.run(CODE)?;
    assert_eq!(outcome.status(), Status::Ok, "{}", outcome.summary());

    let total = workspace.read_to_string("total.txt")?;
    println!("total: {total}");
    assert_eq!(total, "7");
    Ok(sandbox.cleanup()?)
}

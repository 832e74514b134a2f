//! Docker isolation, against the real engine and against mock `docker` programs.

#[cfg(feature = "cli")]
mod cli;
mod confinement;
mod engine;
mod failures;
mod harness;
mod lifetime;
mod mock;
mod python;
mod workspace;

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use snipbox::DockerOptions;

/// The image that `scripts/build-test-image.sh` makes, unless `SNIPBOX_TEST_IMAGE` names another.
pub fn image() -> String {
    std::env::var("SNIPBOX_TEST_IMAGE").unwrap_or_else(|_| "snipbox-test-python:3.9".into())
}

/// Settings for the test image, or `None` after saying that the calling test is skipped.
pub fn options() -> Option<DockerOptions> {
    static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let inspected = Command::new("docker")
            .args(["image", "inspect", &image()])
            .output();
        inspected.is_ok_and(|output| output.status.success())
    });
    if *AVAILABLE {
        return Some(DockerOptions::new().image(image()).pull(false));
    }
    let needs = format!(
        "needs Docker and the image {} (scripts/build-test-image.sh)",
        image()
    );
    let in_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(!in_ci, "CI skips no test, and this one {needs}");
    let thread = std::thread::current();
    let line = format!("skipped {}: {needs}\n", thread.name().unwrap_or("a test"));
    // Unlike `eprintln!`, this is shown for a test that passes.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    None
}

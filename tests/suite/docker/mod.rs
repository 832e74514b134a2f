//! Docker isolation, against the real engine and against mock `docker` programs.

#[cfg(all(unix, feature = "cli"))]
mod cli;
#[cfg(unix)]
mod clocks;
#[cfg(unix)]
mod confinement;
#[cfg(unix)]
mod engine;
#[cfg(unix)]
mod failures;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod harness;
#[cfg(unix)]
mod images;
#[cfg(unix)]
mod lifetime;
#[cfg(unix)]
mod mock;
#[cfg(unix)]
mod python;
#[cfg(unix)]
mod workspace;

use std::process::Command;

use snipbox::DockerOptions;

use crate::support::is_available;

/// The image that `scripts/build-test-image.sh` makes, unless `SNIPBOX_TEST_IMAGE` names another.
pub fn image() -> String {
    std::env::var("SNIPBOX_TEST_IMAGE").unwrap_or_else(|_| "snipbox-test-python:3.9".into())
}

/// Settings for the test image, or `None` after saying that the calling test is skipped.
pub fn options() -> Option<DockerOptions> {
    options_for(&image())
}

pub fn options_for(image: &str) -> Option<DockerOptions> {
    let needs = format!("Docker and the image {image} (scripts/build-test-image.sh)");
    let mut probe = Command::new("docker");
    is_available(&needs, probe.args(["image", "inspect", image]))
        .then(|| DockerOptions::new().image(image).pull(false))
}

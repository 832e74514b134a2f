//! The bar on a terminal's stderr.

use std::fmt::Write;
use std::path::Path;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use super::lines::{Lines, MAX_LENGTH};
use crate::cli::files;

/// `done` tasks have their results already. The bar is cleared when it is dropped.
pub fn bar(tasks: &Path, done: u64) -> ProgressBar {
    let bar = ProgressBar::no_length()
        .with_style(style("{spinner} {human_pos} tasks, {rate}/s, {elapsed}"))
        .with_position(done)
        .with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() {
        return bar;
    }
    bar.reset_eta();
    bar.enable_steady_tick(Duration::from_millis(200));
    // Only a regular file can be read twice. Counting a large one must not hold up its tasks.
    if !files::is_stdin(tasks)
        && tasks.is_file()
        && let Ok(lines) = Lines::open(tasks, MAX_LENGTH)
    {
        let bar = bar.downgrade();
        let _ = thread::Builder::new().spawn(move || {
            let count = lines.map_while(Result::ok).count();
            if let Some(bar) = bar.upgrade() {
                bar.set_length(count as u64);
                bar.set_style(style(
                    "{wide_bar} {human_pos}/{human_len} tasks, {rate}/s, {eta} left",
                ));
            }
        });
    }
    bar
}

fn style(template: &str) -> ProgressStyle {
    let rate = |state: &ProgressState, out: &mut dyn Write| {
        let rate = state.per_sec();
        let _ = write!(out, "{rate:.*}", usize::from(rate < 100.0));
    };
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .with_key("rate", rate)
}

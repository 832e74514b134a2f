//! `snipbox test`.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueHint;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use snipbox::Error;
use snipbox::workbench::{self, TestOptions, TestReport};

use super::found_if;
use super::targets::{self, Target};
use super::test_report::{self, Summary};
use crate::cli::args::{JsonArg, SandboxArgs};
use crate::cli::failure::{Exit, Failure};
use crate::cli::interrupt::{self, OpenSandbox};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox test agent.toml
  snipbox test policies/ --isolation process --junit results.xml
  snipbox test stdlib --filter import

Exits with 1 if a case fails, if an allowlist has no cases, or if no case ran.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Presets, TOML files, or folders to search for *.toml
    #[arg(value_name = "ALLOWLIST", required = true, value_hint = ValueHint::AnyPath)]
    allowlists: Vec<PathBuf>,
    /// Run only the cases whose name contains this text
    #[arg(short, long, value_name = "TEXT")]
    filter: Option<String>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    junit: Option<PathBuf>,
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let started = Instant::now();
        let targets = targets::load(&self.allowlists)?;
        let options = TestOptions::new().filter(self.filter.clone().unwrap_or_default());
        let options = options.cancel_handle(interrupt::on_ctrl_c());
        let progress = progress_bar(
            targets
                .iter()
                .map(|target| options.count(&target.allowlist))
                .sum(),
        );
        let results = self.run_all(targets, &options, &progress);
        progress.finish_and_clear();
        let (reports, skipped) = results?;

        let summary = Summary::new(reports, skipped, started.elapsed());
        if !self.output.json {
            terminal::print(summary.draw());
        }
        if let Some(path) = &self.junit {
            fs::write(path, workbench::junit(&summary.allowlists))
                .map_err(|error| Failure::file(path, error))?;
        }
        if self.output.json {
            terminal::print_json(&summary);
        }
        Ok(if summary.cancelled {
            Exit::Cancelled
        } else {
            found_if(!summary.ok)
        })
    }

    /// Returns the reports, and the names of the allowlists that were skipped.
    fn run_all(
        &self,
        targets: Vec<Target>,
        options: &TestOptions,
        progress: &ProgressBar,
    ) -> Result<(Vec<TestReport>, Vec<String>), Failure> {
        let say = |text: String| {
            if !self.output.json {
                progress.suspend(|| terminal::print(text));
            }
        };
        let (mut reports, mut skipped) = (Vec::new(), Vec::new());
        for target in targets {
            let (may_skip, allowlist) = (target.may_skip(), target.allowlist);
            let (name, count) = (allowlist.name().to_owned(), options.count(&allowlist));
            let sandbox = match OpenSandbox::build(self.sandbox.builder(allowlist)?) {
                Err(Error::Allowlist(error)) if may_skip && error.place().is_some() => {
                    progress.inc(count as u64);
                    skipped.push(name);
                    continue;
                }
                built => built?,
            };
            say(test_report::heading(&name, count));
            let report = workbench::test(&sandbox, options, |case| {
                say(test_report::case_line(case));
                for warning in &case.warnings {
                    progress.suspend(|| terminal::warning(warning));
                }
                progress.inc(1);
                // A run that ends within a second is better off without a bar.
                if progress.is_hidden() && progress.elapsed() > Duration::from_secs(1) {
                    progress.set_draw_target(ProgressDrawTarget::stderr());
                }
            });
            drop(sandbox);
            let report = report?;
            say("\n".to_owned());
            let cancelled = report.cancelled;
            reports.push(report);
            if cancelled {
                break;
            }
        }
        Ok((reports, skipped))
    }
}

fn progress_bar(cases: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} cases, {elapsed}");
    ProgressBar::with_draw_target(Some(cases as u64), ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

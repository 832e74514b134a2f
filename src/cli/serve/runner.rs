//! The queue of requests, and the run of one.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use snipbox::{CancelHandle, Limits, Outcome, Sandbox, Snippet, Status};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::{MeasuredReply, RunReply, interventions};
use super::request::RunRequest;
use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;
use crate::cli::terminal::{self, one_line};
use crate::harness::Harness;
use crate::request::OutputRule;

/// What programs provoke cannot flood the log, nor fill a pipe that nobody reads.
const MAX_WARNINGS: usize = 100;
const MAX_WARNING_BYTES: usize = 500;

/// One of `--jobs`, until it is dropped.
pub type Job = Option<OwnedSemaphorePermit>;

pub struct Runner {
    sandbox: Sandbox,
    inputs: Inputs,
    /// It is fair, so requests run in the order of their arrival.
    jobs: Arc<Semaphore>,
    max_fetched: usize,
    warned: Mutex<BTreeSet<String>>,
}

impl Runner {
    pub fn new(
        sandbox: Sandbox,
        inputs: Inputs,
        jobs: NonZeroUsize,
        max_fetched: usize,
    ) -> Arc<Self> {
        Arc::new(Self {
            sandbox,
            inputs,
            jobs: Arc::new(Semaphore::new(jobs.get())),
            max_fetched,
            warned: Mutex::default(),
        })
    }

    /// Dropping the future takes the request out of the queue, or stops its run.
    pub async fn run(self: &Arc<Self>, request: RunRequest) -> (MeasuredReply, Job) {
        let job = self.jobs.clone().acquire_owned().await.ok();
        let cancel_on_drop = CancelHandle::under(None);
        let (runner, cancel) = (self.clone(), cancel_on_drop.handle());
        let ran = tokio::task::spawn_blocking(move || {
            let reply = runner.reply_to(request, cancel);
            (
                reply.unwrap_or_else(|cause| runner.sandbox_error(cause)),
                job,
            )
        });
        let bug = |_| {
            (
                self.sandbox_error(Failure::bug().message().to_owned()),
                None,
            )
        };
        ran.await.unwrap_or_else(bug)
    }

    fn reply_to(
        &self,
        mut request: RunRequest,
        cancel: CancelHandle,
    ) -> Result<MeasuredReply, String> {
        request.check_language()?;
        let (limits, files) = (request.limits(self.sandbox.limits()), request.take_files()?);
        let wanted = request.fetch_files.unwrap_or_default();
        let mut snippet = Snippet::new(request.code)
            .stdin(request.stdin.unwrap_or_default())
            .harness(&Harness::Stdin)
            .limits(limits)
            .cancel_handle(cancel);
        snippet.has_own_workspace = true;
        snippet.grading.output = OutputRule::CutStderr;
        for (path, contents) in &files {
            snippet = snippet.file(path, contents.as_slice());
        }
        let outcome = self.sandbox.run(self.inputs.give_to(snippet));
        let outcome = outcome.map_err(|error| error.to_string())?;
        if outcome.status() != Status::Cancelled {
            interventions(&outcome).for_each(|text| self.warn_once(text));
        }
        let fetched = self.fetch(wanted, &outcome, &files)?;
        Ok(RunReply::new(outcome, fetched).measure())
    }

    /// Those of the `wanted` files that the program wrote, or was `given` and left, in Base64.
    fn fetch(
        &self,
        wanted: BTreeSet<String>,
        outcome: &Outcome,
        given: &[(String, Vec<u8>)],
    ) -> Result<BTreeMap<String, String>, String> {
        let (mut fetched, mut room) = (BTreeMap::new(), self.max_fetched as u64);
        let shared = self.sandbox.workspace().filter(|it| !it.is_temporary());
        for name in wanted {
            let path = plain_path(&name);
            let written = outcome.files().iter().find(|file| file.path() == path);
            let unchanged = || {
                let file = given.iter().rfind(|file| plain_path(&file.0) == path);
                file.filter(|_| {
                    outcome.kept_files.contains(&path)
                        || shared.is_some_and(|it| it.has_file(&path))
                })
            };
            let (size, contents) = match written {
                Some(file) => (file.size(), file.contents()),
                None if let Some((_, it)) = unchanged() => (it.len() as u64, Some(it.as_slice())),
                None => continue,
            };
            let too_large = || {
                let most = Limits::format_size(self.max_fetched as u64);
                format!("fetch_files names more than {most}; raise the server's --max-body")
            };
            room = room.checked_sub(size).ok_or_else(too_large)?;
            let encoded = match (contents, shared) {
                (Some(contents), _) => STANDARD.encode(contents),
                (None, Some(workspace)) => {
                    let contents = workspace.read_up_to(&path, size);
                    STANDARD.encode(contents.map_err(|error| error.to_string())?)
                }
                (None, None) => {
                    return Err(
                        "the program's files are larger than its memory limit, and were not kept"
                            .into(),
                    );
                }
            };
            fetched.insert(name, encoded);
        }
        Ok(fetched)
    }

    fn sandbox_error(&self, cause: String) -> MeasuredReply {
        self.warn_once(&cause);
        RunReply::sandbox_error(cause).measure()
    }

    /// A trainer reads only the verdict, so whoever runs the server is told as well.
    fn warn_once(&self, text: &str) {
        let text = &text[..text.floor_char_boundary(MAX_WARNING_BYTES)];
        let mut warned = self.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.len() < MAX_WARNINGS && warned.insert(text.to_owned()) {
            terminal::warning(&format!(
                "in a request: {}",
                one_line(text.trim_start_matches("Error: "))
            ));
            if warned.len() == MAX_WARNINGS {
                terminal::warning("from here on, causes are only in each reply's message");
            }
        }
    }
}

/// `path` as an outcome writes it.
fn plain_path(path: &str) -> String {
    let names = path.strip_prefix("/sandbox/").unwrap_or(path).split('/');
    Vec::from_iter(names.filter(|name| !matches!(*name, "" | "."))).join("/")
}

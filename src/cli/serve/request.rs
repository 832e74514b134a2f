//! The body of `POST /run_code`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use snipbox::Limits;

use crate::escape::quoted;

const DEFAULT_RUN_TIMEOUT: f64 = 10.0;

/// Of `files`, and of `fetch_files`. A short name takes far more memory than it does of the body.
const MAX_FILES: usize = 1000;

/// Null is as good as absent, and other fields are ignored.
#[derive(Deserialize)]
pub struct RunRequest {
    pub code: String,
    language: Option<String>,
    pub stdin: Option<String>,
    run_timeout: Option<f64>,
    #[serde(rename = "memory_limit_MB")]
    memory_limit_mb: Option<f64>,
    files: Option<BTreeMap<String, Option<String>>>,
    pub fetch_files: Option<BTreeSet<String>>,
}

impl RunRequest {
    pub fn parse(body: Vec<u8>) -> Result<Self, String> {
        const SHAPE: &str = r#"send a JSON object such as {"code": "print(1)", "stdin": ""}"#;
        // serde would fill the fields from a list too.
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(format!("the body is no JSON object; {SHAPE}"));
        }
        let request: Self = serde_json::from_slice(&body)
            .map_err(|error| format!("{:.200}; {SHAPE}", error.to_string()))?;
        let files = request.files.as_ref().map(BTreeMap::len);
        if files.max(request.fetch_files.as_ref().map(BTreeSet::len)) > Some(MAX_FILES) {
            return Err(format!(
                "files and fetch_files may each name {MAX_FILES} files"
            ));
        } else if request.run_timeout.is_some_and(|seconds| seconds <= 0.0) {
            return Err("run_timeout must be a number of seconds above zero".to_owned());
        }
        Ok(request)
    }

    pub fn check_language(&self) -> Result<(), String> {
        match self.language.as_deref() {
            None | Some("python") => Ok(()),
            Some(other) => Err(format!(
                "this server runs only the language python, not {}",
                quoted(other)
            )),
        }
    }

    /// What it asks for. The run gets the lower of each and the server's.
    pub fn limits(&self, server: Limits) -> Limits {
        let seconds = self.run_timeout.unwrap_or(DEFAULT_RUN_TIMEOUT);
        let mut limits = server;
        limits.timeout = match self.run_timeout {
            Some(_) => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            None => Duration::from_secs_f64(seconds).min(server.timeout),
        };
        if let Some(mebibytes) = self.memory_limit_mb.filter(|it| *it > 0.0) {
            limits.max_memory = (mebibytes * f64::from(1 << 20)) as u64;
        }
        limits
    }

    /// Each path with its contents.
    pub fn take_files(&mut self) -> Result<Vec<(String, Vec<u8>)>, String> {
        let given = self.files.take().into_iter().flatten();
        let decode = |(path, mut text): (String, String)| {
            // Many encoders break their lines.
            text.retain(|it| !it.is_ascii_whitespace());
            match STANDARD.decode(text) {
                Ok(contents) => Ok((path, contents)),
                Err(error) => Err(format!("the file {} is not Base64: {error}", quoted(&path))),
            }
        };
        given
            .filter_map(|(path, text)| Some((path, text?)))
            .map(decode)
            .collect()
    }
}

//! The two tools as a client lists them, and their arguments.

use std::time::Duration;

use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde::Deserialize;
use serde_json::json;
use snipbox::{Sandbox, workbench};

use crate::cli::inputs::Inputs;

pub const RUN: &str = "run_python";
pub const RESET: &str = "reset_session";

const MAX_NAME_LENGTH: usize = 128;

const PURPOSE: &str = "Run Python in a sandbox. Returns what the code prints and the value of its \
    last expression. Variables, functions and imports last from call to call within a session, \
    also after a timeout, until reset_session is called or a result says that they were lost.";

const PICTURES: &str = " A PNG or JPEG that the code saves is shown to you.";

/// In Docker, this starts a container to look at the image.
pub fn list(sandbox: &Sandbox, inputs: &Inputs, max_idle: Duration) -> Vec<Tool> {
    let inputs: Vec<_> = inputs
        .iter()
        .map(|(name, value)| format!("{name} ({})", value.type_name()))
        .collect();
    let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
    let sandbox_text = workbench::describe(sandbox, &[], &inputs);
    let pictures = if sandbox_text.contains("/sandbox") {
        PICTURES
    } else {
        ""
    };
    let run_description = format!("{PURPOSE}{pictures}\n{sandbox_text}");
    let session = |description: &str| json!({"type": "string", "maxLength": MAX_NAME_LENGTH, "description": description});
    let run_schema = json!({
        "type": "object",
        "properties": {
            "code": {"type": "string", "description": "The Python source to run."},
            "session": session(&format!(
                "A name of your choice, unique to this conversation. Calls with the same name share \
                 their variables, until none has come for {}. Without it, calls use a session that \
                 other conversations may share.",
                humantime::format_duration(max_idle)
            )),
        },
        "required": ["code"],
        "additionalProperties": false,
    });
    let reset_description =
        "Forget every variable, function and import of a session's earlier run_python calls.";
    let reset_schema = json!({
        "type": "object",
        "properties": {"session": session("The name given to run_python, if any.")},
    });
    let closed = ToolAnnotations::new().open_world(false);
    let can_change_files = sandbox.workspace().is_some();
    vec![
        Tool::new(RUN, run_description, object(run_schema))
            .with_title("Run Python")
            .with_annotations(closed.clone().destructive(can_change_files)),
        Tool::new(RESET, reset_description, object(reset_schema))
            .with_title("Reset the Python session")
            .with_annotations(closed.idempotent(true)),
    ]
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunArguments {
    pub code: String,
    #[serde(default)]
    pub session: SessionName,
}

impl RunArguments {
    pub fn parse(arguments: JsonObject) -> Result<Self, String> {
        serde_json::from_value(arguments.into()).map_err(|error| {
            format!("{RUN} takes the string `code`, and may take the string `session`: {error}")
        })
    }
}

/// Other arguments are ignored, since some clients make one up for a tool that needs none.
#[derive(Deserialize)]
pub struct ResetArguments {
    #[serde(default)]
    pub session: SessionName,
}

impl ResetArguments {
    pub fn parse(arguments: JsonObject) -> Result<Self, String> {
        serde_json::from_value(arguments.into())
            .map_err(|error| format!("{RESET} may take the string `session`: {error}"))
    }
}

/// Absent, null and empty all mean the shared session.
#[derive(Default, Deserialize)]
#[serde(try_from = "Option<String>")]
pub struct SessionName(Option<String>);

impl SessionName {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl TryFrom<Option<String>> for SessionName {
    type Error = String;

    fn try_from(name: Option<String>) -> Result<Self, String> {
        match name {
            Some(name) if name.chars().count() > MAX_NAME_LENGTH => Err(format!(
                "a session's name has at most {MAX_NAME_LENGTH} characters"
            )),
            name => Ok(Self(name.filter(|name| !name.is_empty()))),
        }
    }
}

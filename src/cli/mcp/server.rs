//! The two tools, and the session behind them.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::json;
use snipbox::{Sandbox, Session, Status};
use tokio::sync::Mutex;

use super::{describe, reply};

const RUN: &str = "run_python";
const RESET: &str = "reset_session";

pub struct Server {
    tools: Vec<Tool>,
    max_output: u64,
    /// The lock is fair, so calls run in the order that they came in.
    session: Mutex<Session>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunArguments {
    code: String,
}

impl Server {
    pub fn new(sandbox: &Sandbox) -> Self {
        let run_schema = json!({
            "type": "object",
            "properties": {"code": {"type": "string", "description": "The Python source to run."}},
            "required": ["code"],
            "additionalProperties": false,
        });
        let reset_description =
            "Forget every variable, function and import of earlier run_python calls.";
        let reset_schema = json!({"type": "object", "properties": {}});
        let closed = ToolAnnotations::new().open_world(false);
        let can_change_files = sandbox.workspace().is_some();
        Self {
            tools: vec![
                Tool::new(RUN, describe::run_python(sandbox), object(run_schema))
                    .with_title("Run Python")
                    .with_annotations(closed.clone().destructive(can_change_files)),
                Tool::new(RESET, reset_description, object(reset_schema))
                    .with_title("Reset the Python session")
                    .with_annotations(closed.idempotent(true)),
            ],
            max_output: sandbox.limits().max_output,
            session: Mutex::new(sandbox.session()),
        }
    }

    async fn run_python(&self, arguments: JsonObject) -> Result<String, String> {
        let RunArguments { code } = serde_json::from_value(arguments.into())
            .map_err(|error| format!("{RUN} takes one string argument, `code`: {error}"))?;
        let outcome = self.session.lock().await.run_async(code).await;
        let outcome =
            outcome.map_err(|error| format!("The sandbox could not run the code: {error}"))?;
        let text = reply::text(&outcome, self.max_output);
        if outcome.status() == Status::Ok {
            Ok(text)
        } else {
            Err(text)
        }
    }

    async fn reset(&self) -> String {
        self.session.lock().await.reset();
        "The session was reset.".to_owned()
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("snipbox", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = match request.name.as_ref() {
            // Dropping the run stops its snippet.
            RUN => tokio::select! {
                biased;
                () = context.ct.cancelled() => Err("The call was cancelled.".to_owned()),
                answer = self.run_python(request.arguments.unwrap_or_default()) => answer,
            },
            RESET => Ok(self.reset().await),
            other => {
                let message = format!("there is no tool {other:?}; use {RUN} or {RESET}");
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        let result = match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}

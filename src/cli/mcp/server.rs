//! Answers the client's requests.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use snipbox::{Outcome, Reply, ReplyOptions, Sandbox, Status};
use tokio::sync::OnceCell;

use super::sessions::Sessions;
use super::shutdown::Shutdown;
use super::tools::{self, RESET, RUN, ResetArguments, RunArguments};
use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;
use crate::reply::excerpt;

const INPUT_ENDED: &str = "The call was stopped, because the server's input ended.";

pub struct Server {
    /// Declared first, so that the workers are dropped before the sandbox.
    pub sessions: Sessions,
    pub shutdown: Arc<Shutdown>,
    sandbox: Sandbox,
    inputs: Arc<Inputs>,
    max_reply: usize,
    tools: OnceCell<Vec<Tool>>,
}

/// A tool's result, or why it did nothing.
type ToolResult = Result<CallToolResult, String>;

impl Server {
    pub fn new(sandbox: Sandbox, inputs: Inputs, sessions: Sessions, max_reply: usize) -> Self {
        Self {
            sessions,
            shutdown: Arc::default(),
            max_reply,
            sandbox,
            inputs: inputs.into(),
            tools: OnceCell::new(),
        }
    }

    /// Shows a bad input to the user at the start, and not to the model at every call.
    pub async fn validate_inputs(&self) -> Result<(), Failure> {
        match self.sessions.find_or_add(None) {
            Some(slot) if self.inputs.iter().next().is_some() => {
                slot.lock().await.open(&self.sandbox, &self.inputs).await
            }
            _ => Ok(()),
        }
    }

    async fn run_python(&self, arguments: JsonObject) -> ToolResult {
        let RunArguments { code, session } = RunArguments::parse(arguments)
            .map_err(|error| excerpt::head_and_tail(error, self.max_reply))?;
        let slot = self
            .sessions
            .find_or_add(session.get())
            .ok_or_else(|| self.too_many_sessions())?;
        let mut slot = slot.lock().await;
        if self.shutdown.refuses_calls() {
            return Err(INPUT_ENDED.to_owned());
        }
        let not_run =
            |failure: Failure| format!("The sandbox could not run the code: {}", failure.message());
        slot.open(&self.sandbox, &self.inputs)
            .await
            .map_err(not_run)?;
        let ran = self
            .shutdown
            .unless_overdue(slot.run(code))
            .await
            .ok_or(INPUT_ENDED)?;
        let (outcome, loss) = ran.map_err(not_run)?;
        let mut options = ReplyOptions::new(self.max_reply);
        if let Some(loss) = loss {
            options = options.preface(loss);
        }
        // Decoding pictures must not hold up other calls.
        let sandbox = self.sandbox.clone();
        tokio::task::spawn_blocking(move || Self::tool_result(&sandbox, &outcome, &options))
            .await
            .map_err(|error| format!("The code ran, but its reply could not be made: {error}"))
    }

    fn tool_result(sandbox: &Sandbox, outcome: &Outcome, options: &ReplyOptions) -> CallToolResult {
        let reply = Reply::new(sandbox, outcome, options);
        let mut content = vec![ContentBlock::text(reply.text)];
        for picture in reply.pictures {
            let base64 = BASE64_STANDARD.encode(picture.bytes);
            content.push(ContentBlock::image(base64, picture.mime_type));
        }
        match outcome.status() {
            Status::Ok => CallToolResult::success(content),
            _ => CallToolResult::error(content),
        }
    }

    fn too_many_sessions(&self) -> String {
        format!(
            "There are already {} named sessions, which is the most (--max-sessions). Use one that \
             you have, or end one with {RESET}. One also ends after {} without a call.",
            self.sessions.max_named,
            humantime::format_duration(self.sessions.max_idle)
        )
    }

    async fn reset_session(&self, arguments: JsonObject) -> ToolResult {
        let ResetArguments { session } = ResetArguments::parse(arguments)
            .map_err(|error| excerpt::head_and_tail(error, self.max_reply))?;
        self.sessions.reset(session.get()).await;
        Ok(CallToolResult::success(vec![ContentBlock::text(
            "The session was reset.",
        )]))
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
        let list = || {
            let (sandbox, inputs) = (self.sandbox.clone(), Arc::clone(&self.inputs));
            let max_idle = self.sessions.max_idle;
            tokio::task::spawn_blocking(move || tools::list(&sandbox, &inputs, max_idle))
        };
        match self.tools.get_or_try_init(list).await {
            Ok(tools) => Ok(ListToolsResult::with_all_items(tools.clone())),
            Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let call = async {
            match request.name.as_ref() {
                RUN => Ok(self.run_python(arguments).await),
                RESET => Ok(self.reset_session(arguments).await),
                other => {
                    let message = format!("there is no tool {other:?}; use {RUN} or {RESET}");
                    Err(ErrorData::invalid_params(message, None))
                }
            }
        };
        // Dropping a call takes it out of its queue, or stops its snippet. rmcp sends no reply.
        let answer = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err("The call was cancelled.".to_owned()),
            answer = call => answer?,
        };
        let refusal = |text| CallToolResult::error(vec![ContentBlock::text(text)]);
        Ok(answer.unwrap_or_else(refusal).into())
    }
}

//! `snipbox mcp`.

mod lines;
mod server;
mod sessions;
mod shutdown;
mod tools;
mod transport;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use snipbox::Limits;

use self::server::Server;
use self::sessions::Sessions;
use self::transport::Stdio;
use super::args::{AllowlistArgs, SandboxArgs};
use super::failure::{Exit, Failure};
use super::inputs::InputArgs;
use super::interrupt::{self, OpenSandbox};
use super::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox mcp
  snipbox mcp --mount /srv/data:/data --workspace /srv/out
  snipbox mcp -a agent.toml --timeout 2m --input-file orders=orders.json

In an MCP client's settings:
  {\"mcpServers\": {\"python\": {\"command\": \"snipbox\", \"args\": [\"mcp\"]}}}";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("allowlist", |arg| arg.default_value("script")))]
#[command(mut_arg("isolation", |arg| arg.default_value("process")))]
pub struct Args {
    /// Cut a longer reply to its head and tail. The session is kept
    #[arg(long, value_name = "SIZE", default_value = "32KiB", value_parser = reply_size)]
    max_reply: usize,
    /// How many named sessions there may be at once
    #[arg(long, value_name = "COUNT", default_value = "16")]
    max_sessions: NonZeroUsize,
    /// End a named session that has had no call for this long
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = idle_time)]
    session_timeout: Duration,
    #[command(flatten)]
    allowlist: AllowlistArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

fn reply_size(text: &str) -> Result<usize, String> {
    match Limits::parse_size(text).map_err(|error| error.to_string())? {
        0 => Err("it cannot be zero; to cut no reply, give a large size such as 1GiB".to_owned()),
        size => Ok(usize::try_from(size).unwrap_or(usize::MAX)),
    }
}

fn idle_time(text: &str) -> Result<Duration, String> {
    match Limits::parse_duration(text).map_err(|error| error.to_string())? {
        Duration::ZERO => {
            Err("it cannot be zero; to keep sessions, give a long time such as 30d".to_owned())
        }
        time => Ok(time),
    }
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let allowlist = self.allowlist.load()?;
        let inputs = self
            .inputs
            .load(true, self.sandbox.max_memory(&allowlist))?;
        let has_open = allowlist.is_unrestricted() || allowlist.builtins().any(|it| it == "open");
        if self.sandbox.environment.has_folders() && !has_open {
            terminal::warning(
                "the allowlist does not grant open, so the model is not told of your folders; \
                 pass -a script, or --allow open",
            );
        }
        let sessions_with_shared = self.max_sessions.saturating_add(1);
        let builder = self
            .sandbox
            .builder_for_sessions(allowlist, sessions_with_shared)?;
        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(builder)?;
        let sessions = Sessions::new(self.max_sessions.get(), self.session_timeout);
        let server = Server::new(sandbox.clone(), inputs, sessions, self.max_reply);

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| server_failure(&error))?;
        let (stdio, writer) = transport::open(Arc::clone(&server.shutdown))
            .map_err(|error| server_failure(&error))?;
        let exit = runtime.block_on(async {
            tokio::select! {
                served = serve(server.into(), stdio) => served.map(|()| Exit::Ok),
                () = interrupt::cancelled(&cancel) => Ok(Exit::Cancelled),
            }
        });
        // Long enough to stop a running snippet.
        runtime.shutdown_timeout(Duration::from_secs(2));
        if !cancel.is_cancelled() {
            interrupt::nothing_runs();
            writer.finish();
        }
        exit
    }
}

async fn serve(server: Arc<Server>, stdio: Stdio) -> Result<(), Failure> {
    server.validate_inputs().await?;
    let service = match Arc::clone(&server).serve(stdio).await {
        Ok(service) => service,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(server_failure(&error)),
    };
    tokio::select! {
        ended = service.waiting() => ended.map(drop).map_err(|error| server_failure(&error)),
        never = server.sessions.expire_periodically() => never,
    }
}

fn server_failure(error: &dyn std::error::Error) -> Failure {
    Failure::unavailable(format_args!("the MCP server stopped: {error}"))
}

//! `snipbox mcp`.

mod describe;
mod reply;
mod server;

use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use snipbox::{CancelHandle, Sandbox};

use self::server::Server;
use super::args::{AllowlistArgs, SandboxArgs};
use super::failure::{Exit, Failure};
use super::interrupt::{self, OpenSandbox};

const EXAMPLES: &str = "\
Examples:
  snipbox mcp
  snipbox mcp -a agent.toml --timeout 30s

In an MCP client's settings:
  {\"mcpServers\": {\"python\": {\"command\": \"snipbox\", \"args\": [\"mcp\"]}}}";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("allowlist", |arg| arg.default_value("stdlib")))]
#[command(mut_arg("isolation", |arg| arg.default_value("process")))]
pub struct Args {
    #[command(flatten)]
    allowlist: AllowlistArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let builder = self
            .sandbox
            .builder_for_one_worker(self.allowlist.load()?)?;
        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(builder)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| broken(&error))?;
        let exit = runtime.block_on(async {
            tokio::select! {
                served = serve(sandbox.clone()) => served.map(|()| Exit::Ok),
                () = cancelled(cancel) => Ok(Exit::Cancelled),
            }
        });
        // Long enough to stop a running snippet. A read of stdin may never return.
        runtime.shutdown_timeout(Duration::from_secs(2));
        exit
    }
}

async fn serve(sandbox: Sandbox) -> Result<(), Failure> {
    match Server::new(&sandbox).serve(rmcp::transport::stdio()).await {
        Ok(service) => service
            .waiting()
            .await
            .map(drop)
            .map_err(|error| broken(&error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(broken(&error)),
    }
}

async fn cancelled(handle: CancelHandle) {
    while !handle.is_cancelled() {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

fn broken(error: &dyn std::error::Error) -> Failure {
    Failure::unavailable(format_args!("the MCP server stopped: {error}"))
}

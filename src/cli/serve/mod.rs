//! `snipbox serve`: SandboxFusion's `/run_code`, over HTTP.
//!
//! | part | job |
//! |---|---|
//! | `connections` | Accepts clients, and drops the slow ones. |
//! | `routes` | One HTTP request, from its head to its reply. |
//! | `access` | Who may run code. |
//! | `buffers` | Bounds the memory of bodies and replies. |
//! | `runner` | The queue, and one program's run. |
//! | `request`, `reply` | SandboxFusion's JSON. |

mod access;
mod buffers;
mod connections;
mod refusal;
mod reply;
mod request;
mod routes;
mod runner;

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use snipbox::{Limits, Snippet};

use self::access::AccessArgs;
use self::buffers::Buffers;
use self::routes::Server;
use self::runner::Runner;
use super::args::{AllowlistArgs, SandboxArgs};
use super::batch::job_count;
use super::failure::{Exit, Failure};
use super::inputs::InputArgs;
use super::interrupt::{self, OpenSandbox};
use super::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox serve
  snipbox serve --listen 0.0.0.0:8080 --token-file token.txt

  curl localhost:8080/run_code --json '{\"code\": \"print(input())\", \"stdin\": \"hi\"}'

A request may ask for up to --timeout and --max-memory, which here default to 60s and 1GiB.
--max-output defaults to 16MiB.
On SIGTERM, it answers the requests that it has, and exits with 0.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("allowlist", |arg| arg.default_value("script")))]
#[command(mut_arg("isolation", |arg| arg.default_value("process")))]
pub struct Args {
    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    access: AccessArgs,
    /// How many programs run at once [default: the number of processors]
    #[arg(short, long, value_name = "COUNT", value_parser = job_count)]
    jobs: Option<NonZeroUsize>,
    /// How many connections are served at once. Further ones wait
    #[arg(long, value_name = "COUNT", default_value = "4096")]
    max_connections: NonZeroUsize,
    /// The largest body of a request, and the most that it may fetch
    #[arg(long, value_name = "SIZE", default_value = "32MiB", value_parser = body_size)]
    max_body: usize,
    /// How long a client may take to send its headers, to send its body, and to read its reply
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = client_time)]
    client_timeout: Duration,
    #[command(flatten)]
    allowlist: AllowlistArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // Of a name's addresses, take IPv4's: more clients try it.
    let found = text.to_socket_addrs().ok();
    let found = found.and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "write an address and a port, such as 127.0.0.1:8080".to_owned())
}

fn body_size(text: &str) -> Result<usize, String> {
    match Limits::parse_size(text).map_err(|error| error.to_string())? {
        size @ 1..=buffers::LARGEST_MAX_BODY => Ok(size as usize),
        _ => Err(format!(
            "it must be above zero, and at most {}",
            Limits::format_size(buffers::LARGEST_MAX_BODY)
        )),
    }
}

fn client_time(text: &str) -> Result<Duration, String> {
    let time = Limits::parse_duration(text).map_err(|error| error.to_string())?;
    match !time.is_zero() && time <= Duration::from_hours(24) {
        true => Ok(time),
        false => Err("it must be above zero, and at most 24h".to_owned()),
    }
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let access = self.access.load(self.listen)?;
        let allowlist = self.allowlist.load()?;
        let max_memory = self.sandbox.max_memory(&allowlist);
        let inputs = self.inputs.load(false, max_memory)?;
        let jobs = self.jobs.unwrap_or_else(snipbox::batch::default_jobs);
        let builder = self.sandbox.builder_for_requests(allowlist, jobs)?;
        let max_connections = connections::make_room_for(self.max_connections.get());

        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(builder)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .max_blocking_threads(jobs.get())
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| {
            Failure::unavailable(format_args!("the server did not start: {error}"))
        })?;
        let (listener, address) = runtime.block_on(connections::listen(self.listen))?;
        // A level that does not work, or a bad input, is the command's fault and not each request's.
        sandbox.run(inputs.give_to(Snippet::new("").cancel_handle(cancel.clone())))?;

        let server = Arc::new(Server {
            access,
            buffers: Buffers::new(self.max_body, self.client_timeout),
            runner: Runner::new(sandbox.clone(), inputs, jobs, self.max_body),
        });
        let termination = interrupt::on_termination();
        terminal::eprint(format_args!("listening on http://{address}\n"));
        let terminated = interrupt::cancelled(&termination);
        let exit = runtime.block_on(async {
            tokio::select! {
                () = connections::serve(listener, server, max_connections, terminated) => Exit::Ok,
                () = interrupt::cancelled(&cancel) => Exit::Cancelled,
            }
        });
        // Long enough to stop the programs that still run.
        runtime.shutdown_timeout(Duration::from_secs(5));
        Ok(exit)
    }
}

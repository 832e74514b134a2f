//! Accepts connections, up to a bound, and closes those whose clients are too slow.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::routes::Server;
use crate::cli::failure::Failure;
use crate::cli::terminal;

/// How many connections the system may hold until they are accepted.
const BACKLOG: u32 = 4096;

/// A connection's own buffer, which must hold a request's headers.
const MAX_HEADERS: usize = 16 << 10;

/// For how long a client that has been answered may go on sending.
const LINGER: Duration = Duration::from_secs(2);

/// Raises the limit on open files, and returns how many connections it allows. They get a quarter:
/// the rest is for workers and for programs' files.
pub fn make_room_for(wanted: usize) -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Nofile);
        let needed = (wanted as u64).saturating_mul(4);
        let raised = needed.min(limit.maximum.unwrap_or(u64::MAX));
        let current = limit.current.map(|current| current.max(raised));
        // A failure shows below.
        let _ = setrlimit(Nofile, Rlimit { current, ..limit });
        if let Some(files) = getrlimit(Nofile).current.filter(|files| *files < needed) {
            let allowed = (files as usize / 4).max(1);
            terminal::warning(&format!(
                "with a limit of {files} open files, {allowed} connections are served at once; \
                 for more, raise `ulimit -n`"
            ));
            return allowed;
        }
    }
    wanted.min(Semaphore::MAX_PERMITS)
}

/// The listener, and its address with the port that it got.
pub async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Failure> {
    let open = || -> io::Result<_> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        // On Windows this would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        Ok((socket.listen(BACKLOG)?, bound))
    };
    open().map_err(|error| {
        Failure::unavailable(format_args!(
            "cannot listen on {address}: {error}; choose another address with --listen"
        ))
    })
}

/// Serves until `terminated`, and then until every request that has arrived has its reply.
pub async fn serve(
    listener: TcpListener,
    server: Arc<Server>,
    max_connections: usize,
    terminated: impl Future<Output = ()>,
) {
    let slots = Arc::new(Semaphore::new(max_connections));
    let is_closing = watch::Sender::new(false);
    let accept = async {
        loop {
            let slot = slots.clone().acquire_owned().await;
            let Ok((stream, _)) = listener.accept().await else {
                // The client has gone, or descriptors have run out for now.
                sleep(Duration::from_millis(10)).await;
                continue;
            };
            let (server, is_closing) = (server.clone(), is_closing.subscribe());
            tokio::spawn(async move {
                converse(stream, &server, is_closing).await;
                drop(slot);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = terminated => {}
    }
    drop(listener);
    is_closing.send_replace(true);
    is_closing.closed().await;
}

async fn converse(mut stream: TcpStream, server: &Server, mut is_closing: watch::Receiver<bool>) {
    // It fails only if the client has gone.
    let _ = stream.set_nodelay(true);
    let too_slow = Arc::new(Notify::new());
    let service = service_fn(|request| {
        let too_slow = too_slow.clone();
        async move { Ok::<_, Infallible>(server.answer(request, too_slow).await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(server.buffers.client_timeout)
        .max_buf_size(MAX_HEADERS)
        // hyper then keeps a reply's bytes until they are sent, in place of a copy.
        .writev(true)
        // hyper then drops the answer's future when the client leaves, which cancels its run.
        .half_close(false)
        .serve_connection(TokioIo::new(&mut stream), service);
    let conversation = async move {
        let mut connection = pin!(connection);
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            _ = is_closing.changed() => connection.as_mut().graceful_shutdown(),
        }
        // An error is the client's: it has left, stalled or sent what is not HTTP.
        let _ = connection.await;
    };
    tokio::select! {
        () = conversation => {}
        () = too_slow.notified() => return,
    }
    let _ = timeout(LINGER, discard_input(&stream)).await;
}

/// Closing a socket with unread input resets it, and a client that is still sending a body would
/// never see why it was refused.
async fn discard_input(stream: &TcpStream) {
    while stream.readable().await.is_ok() {
        match stream.try_read(&mut [0; MAX_HEADERS]) {
            Ok(1..) => tokio::task::yield_now().await,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return,
        }
    }
}

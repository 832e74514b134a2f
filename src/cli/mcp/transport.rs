//! Stdin and stdout as a transport. rmcp's own leaves a request that it cannot parse unanswered.

use std::io;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

use super::lines::{self, Line};
use super::shutdown::Shutdown;
use crate::cli::terminal;

/// `None` ends the writing.
type Outgoing = mpsc::Sender<Option<ServerJsonRpcMessage>>;

pub struct Stdio {
    incoming: tokio::sync::mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: Outgoing,
}

/// The thread that writes the replies, so that a slow client holds up no run.
pub struct Writer {
    outgoing: Outgoing,
    thread: JoinHandle<()>,
}

impl Writer {
    /// Waits until every reply so far is written.
    pub fn finish(self) {
        let _ = self.outgoing.send(None);
        let _ = self.thread.join();
    }
}

pub fn open(shutdown: Arc<Shutdown>) -> io::Result<(Stdio, Writer)> {
    let (outgoing, replies): (Outgoing, _) = mpsc::channel();
    let thread = thread::Builder::new().spawn(move || {
        for reply in replies.into_iter().map_while(|reply| reply) {
            terminal::print_json_line(&reply);
        }
    })?;
    let (messages, incoming) = tokio::sync::mpsc::channel(16);
    let refusals = outgoing.clone();
    thread::Builder::new().spawn(move || {
        let mut stdin = io::stdin().lock();
        // A send fails only when the server is on its way out.
        while let Ok(Some(line)) = lines::read(&mut stdin) {
            match line {
                Line::Message(message) => drop(messages.blocking_send(*message)),
                Line::Refused(error, id) => {
                    drop(refusals.send(Some(ServerJsonRpcMessage::error(error, id))))
                }
                Line::Ignored => {}
            }
        }
        shutdown.note_end_of_input();
    })?;
    let writer = Writer {
        outgoing: outgoing.clone(),
        thread,
    };
    Ok((Stdio { incoming, outgoing }, writer))
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let sent = self.outgoing.send(Some(message));
        std::future::ready(sent.map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

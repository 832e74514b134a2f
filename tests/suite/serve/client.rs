//! A server of the test's own, and just enough HTTP to talk to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};

use crate::support::{PATIENCE, command};

pub const JSON: &str = "Host: localhost\r\nContent-Type: application/json\r\n";

pub struct Server {
    child: Child,
    stderr: BufReader<ChildStderr>,
    pub address: String,
}

/// `snipbox serve` with these flags, and no token of the caller's.
pub fn serve(flags: &[&str]) -> Command {
    let mut serve = command(["serve"]);
    serve.args(flags).env_remove("SNIPBOX_TOKEN");
    serve
}

impl Server {
    /// Under `process`, without the seconds that warming up takes in a debug build.
    pub fn start(flags: &[&str]) -> Self {
        Self::spawn(serve(flags).arg("--no-warm"))
    }

    pub fn spawn(serve: &mut Command) -> Self {
        let mut child = serve.arg("--listen=127.0.0.1:0").spawn().unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        let mut lines = stderr.by_ref().lines().map(Result::unwrap);
        let line = lines.find(|line| !line.starts_with("warning")).unwrap();
        let address = line.strip_prefix("listening on http://").expect(&line);
        Self {
            address: address.to_owned(),
            child,
            stderr,
        }
    }

    /// Opens a connection, and sends `text`.
    pub fn send(&self, text: &str) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(2 * PATIENCE)).unwrap();
        let mut connection = Connection(BufReader::new(stream));
        connection.send(text);
        connection
    }

    /// Sends a request, with time to spare unless it says otherwise.
    pub fn begin(&self, mut request: Json) -> Connection {
        let fields = request.as_object_mut().unwrap();
        fields
            .entry("run_timeout")
            .or_insert(json!(PATIENCE.as_secs()));
        self.send(&post(JSON, &request.to_string()))
    }

    #[track_caller]
    pub fn run(&self, request: Json) -> Json {
        let (status, reply) = self.begin(request).reply();
        assert_eq!(status, 200, "{reply}");
        reply
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Its exit code, and what it has logged.
    pub fn wait(mut self) -> (Option<i32>, String) {
        let mut log = String::new();
        self.stderr.read_to_string(&mut log).unwrap();
        (self.child.wait().unwrap().code(), log)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::INT);
            self.child.wait().unwrap();
        }
    }
}

pub fn post(headers: &str, body: &str) -> String {
    let length = body.len();
    format!("POST /run_code HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}")
}

pub struct Connection(pub BufReader<TcpStream>);

impl Connection {
    pub fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    /// The status, and the length of the body.
    pub fn head(&mut self) -> (u16, usize) {
        let lines = self.0.by_ref().lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let length = head
            .iter()
            .find_map(|it| it.strip_prefix("content-length: "));
        let status = head[0].split(' ').nth(1).unwrap();
        (
            status.parse().unwrap(),
            length.map_or(0, |it| it.parse().unwrap()),
        )
    }

    pub fn reply(&mut self) -> (u16, Json) {
        let (status, length) = self.head();
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).unwrap();
        (status, serde_json::from_slice(&body).unwrap_or_default())
    }

    /// All that arrives until the server closes the connection.
    pub fn rest(mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut rest) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        rest
    }
}

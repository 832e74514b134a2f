//! Clients that leave, and signals.

use std::fs;

use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;

use super::client::{Connection, JSON, Server, post};
use crate::support::eventually;

/// A server with one job, which is held by a program until the file `go` appears.
fn busy_server() -> (Server, Connection, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().to_str().unwrap();
    let server = Server::start(&[
        "-j1",
        "--timeout=1h",
        "--client-timeout=1h",
        "--workspace",
        workspace,
    ]);
    let code = "
import os, time
open('began', 'w').close()
while not os.path.exists('go'): time.sleep(0.01)
print('ended')";
    let running = server.begin(json!({"code": code, "run_timeout": 3600}));
    assert!(eventually(|| folder.path().join("began").exists()));
    (server, running, folder)
}

/// Returns once the server has taken the request up.
fn enqueue(server: &Server, code: &str) -> Connection {
    let body = json!({"code": code, "run_timeout": 60}).to_string();
    let mut connection =
        server.send(&post(&format!("{JSON}Expect: 100-continue\r\n"), &body).replace(&body, ""));
    assert_eq!(connection.head().0, 100);
    connection.send(&body);
    connection
}

#[test]
fn a_client_that_leaves_cancels_its_run_whether_queued_or_running() {
    let (server, running, folder) = busy_server();
    let queued = enqueue(&server, "open('queued', 'w')");
    queued
        .0
        .get_ref()
        .shutdown(std::net::Shutdown::Write)
        .unwrap();
    assert_eq!(queued.rest(), b"");
    drop(running);
    assert_eq!(server.run(json!({"code": ""}))["status"], "Success");
    assert!(!folder.path().join("queued").exists());
}

#[test]
fn sigterm_lets_running_and_queued_requests_finish() {
    let (server, mut running, folder) = busy_server();
    let mut queued = enqueue(&server, "print('also')");
    let mut idle = server.send("GET /v1/ping HTTP/1.1\r\n\r\n");
    idle.reply();
    server.signal(Signal::TERM);
    assert_eq!(idle.rest(), b"");
    server.signal(Signal::TERM);
    // Other commands give up three seconds after the signal.
    std::thread::sleep(std::time::Duration::from_secs(4));
    fs::write(folder.path().join("go"), "").unwrap();
    assert_eq!(running.reply().1["run_result"]["stdout"], "ended\n");
    assert_eq!(queued.reply().1["run_result"]["stdout"], "also\n");
    assert_eq!(server.wait(), (Some(0), String::new()));
}

#[test]
fn ctrl_c_stops_them() {
    let (server, running, _folder) = busy_server();
    server.signal(Signal::INT);
    assert_eq!(running.rest(), b"");
    assert_eq!(server.wait().0, Some(130));
}

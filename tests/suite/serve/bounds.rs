//! The queue, large bodies and slow clients.

use std::thread;

use serde_json::json;

use super::client::{JSON, Server, post};
use crate::support::assert_contains;

const PING: &str = "GET /v1/ping HTTP/1.1\r\nConnection: close\r\n\r\n";

#[test]
fn requests_wait_for_a_connection_for_room_and_for_a_job_and_none_is_refused() {
    // There is room for 8 of the 12 bodies that are served at once.
    let server = Server::start(&[
        "-j1",
        "--max-connections=12",
        "--max-body=100KiB",
        "--client-timeout=5m",
    ]);
    thread::scope(|scope| {
        for number in 0..32 {
            let server = &server;
            scope.spawn(move || {
                let stdin = format!("{number}{}", " ".repeat(100_000));
                let reply = server.run(json!({"code": "print(input())", "stdin": stdin}));
                assert!(reply["run_result"]["stdout"] == stdin + "\n");
            });
        }
    });
}

#[test]
fn a_body_past_the_bound_is_refused_however_it_is_sent() {
    let server = Server::start(&["--max-body=100KiB"]);
    let padded = |size: usize| format!("{{\"code\": \"\"{}}}", " ".repeat(size - 12));
    let chunked = |body: String| {
        let head = format!("POST /run_code HTTP/1.1\r\n{JSON}Transfer-Encoding: chunked\r\n\r\n");
        format!("{head}{:x}\r\n{body}\r\n0\r\n\r\n", body.len())
    };
    for (size, expected) in [(100 << 10, 200), ((100 << 10) + 1, 413)] {
        assert_eq!(server.send(&post(JSON, &padded(size))).reply().0, expected);
        assert_eq!(server.send(&chunked(padded(size))).reply().0, expected);
    }
    let promise = format!("POST /run_code HTTP/1.1\r\n{JSON}Content-Length: 99999999999\r\n\r\n");
    assert_contains(&server.send(&promise).reply().1.to_string(), "--max-body");
    let long_headers = format!("GET /v1/ping HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(40_000));
    assert_eq!(server.send(&long_headers).head().0, 431);

    let fetch =
        json!({"code": "open('a', 'wb').write(bytes(60_000))", "fetch_files": ["a", "./a"]});
    assert_contains(server.run(fetch)["message"].as_str().unwrap(), "--max-body");
}

#[test]
fn a_client_that_stalls_in_its_headers_or_its_body_is_dropped() {
    let server = Server::start(&["--client-timeout=3s"]);
    let request = post(JSON, r#"{"code": ""}"#);
    let [silent, in_headers, mut in_body] =
        [0, 30, request.len() - 1].map(|end| server.send(&request[..end]));
    assert_eq!(silent.rest(), b"");
    assert_eq!(in_headers.rest(), b"");
    assert_eq!(in_body.reply().0, 408);
}

#[test]
fn a_client_that_does_not_read_its_reply_gives_up_its_connection_but_a_slow_program_does_not() {
    let server = Server::start(&[
        "--client-timeout=3s",
        "--max-connections=1",
        "--max-output=64MiB",
    ]);
    // Far more than a socket holds, once it is escaped.
    let mut stalled =
        server.begin(json!({"code": "import time; time.sleep(4); print('\\0' * 10**7)"}));
    let (status, length) = stalled.head();
    assert_eq!((status, length / 1_000_000), (200, 60));
    assert_eq!(server.send(PING).reply().0, 200);
    assert!(stalled.rest().len() < length);
}

//! Who may run code.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::client::{JSON, Server, post, serve};
use crate::support::{Ran, assert_contains};

const BODY: &str = r#"{"code": "open('ran', 'w')", "run_timeout": 60}"#;

fn status(server: &Server, headers: &str) -> u16 {
    server.send(&post(headers, BODY)).reply().0
}

#[test]
fn what_a_web_page_can_send_runs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&["--workspace", folder.path().to_str().unwrap()]);
    let to = |host: &str| JSON.replace("localhost", host);
    for (headers, expected) in [
        (format!("{JSON}Origin: https://example.com\r\n"), 403),
        (format!("{JSON}Origin: http://localhost\r\n"), 403),
        (format!("{JSON}Origin: null\r\n"), 403),
        (format!("{JSON}Sec-Fetch-Site: same-origin\r\n"), 403),
        (to("rebound.example:8080"), 403),
        (to("localhost.example"), 403),
        (to("127.0.0.1.example"), 403),
        ("Host: localhost\r\n".into(), 415),
        (JSON.replace("application/json", "text/plain"), 415),
        (
            JSON.replace("application/json", "text/plain; a=application/json"),
            415,
        ),
        (JSON.replace("json", "x-www-form-urlencoded"), 415),
    ] {
        assert_eq!(status(&server, &headers), expected, "{headers}");
    }
    let preflight = "OPTIONS /run_code HTTP/1.1\r\nConnection: close\r\nOrigin: null\r\n\r\n";
    let reply = String::from_utf8(server.send(preflight).rest()).unwrap();
    assert!(
        reply.starts_with("HTTP/1.1 405") && !reply.contains("access-control"),
        "{reply}"
    );
    assert!(!folder.path().join("ran").exists());

    for headers in [
        to("[::1]:80"),
        to(&server.address),
        JSON.replace("json", "JSON; charset=utf-8"),
    ] {
        assert_eq!(status(&server, &headers), 200, "{headers}");
    }
    assert!(folder.path().join("ran").exists());
}

#[test]
fn a_token_comes_from_a_file_or_a_variable_and_goes_in_a_header_or_a_url() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "sesame\n").unwrap();
    let basic = |pair: &str| format!("Basic {}", STANDARD.encode(pair));
    for server in [
        Server::start(&["--token-file", file.path().to_str().unwrap()]),
        Server::spawn(serve(&["--no-warm"]).env("SNIPBOX_TOKEN", "sesame")),
    ] {
        assert_eq!(status(&server, JSON), 401);
        for (authorization, expected) in [
            ("Bearer sesame".into(), 200),
            (basic(":sesame"), 200),
            (basic("sesame:"), 200),
            ("Bearer sesam".into(), 401),
            ("Bearer ".into(), 401),
            ("sesame".into(), 401),
            (basic(":"), 401),
            ("Bearer sesame\r\nOrigin: null".into(), 403),
        ] {
            let headers = JSON.replace("localhost", "trainer-7");
            let headers = format!("{headers}Authorization: {authorization}\r\n");
            assert_eq!(status(&server, &headers), expected, "{authorization}");
        }
        assert_eq!(server.send("GET /v1/ping HTTP/1.1\r\n\r\n").reply().0, 200);
    }
}

#[test]
fn without_a_token_by_choice_any_name_works_and_still_no_web_page() {
    let server = Server::start(&["--no-token"]);
    assert_eq!(
        status(&server, &JSON.replace("localhost", "trainer-7")),
        200
    );
    assert_eq!(status(&server, &format!("{JSON}Origin: null\r\n")), 403);
}

#[test]
fn it_does_not_start_where_it_would_be_open_by_accident() {
    // The absent allowlist would end it before it listens, were the check ever to go missing.
    let refusal = |address: &str, token: Option<&str>| {
        let mut serve = serve(&["-a", "absent.toml", "--listen", address]);
        let ran = Ran::from(
            serve
                .envs(token.map(|it| ("SNIPBOX_TOKEN", it)))
                .output()
                .unwrap(),
        );
        assert_eq!(ran.code, Some(2));
        ran.stderr
    };
    assert_contains(&refusal("0.0.0.0:0", None), "--no-token");
    assert_contains(&refusal("[::]:0", None), "--token-file");
    assert_contains(&refusal("127.0.0.1:0", Some("")), "a token is one word");
    assert_contains(&refusal("127.0.0.1", None), "an address and a port");

    let server = Server::start(&[]);
    let ran = Ran::from(
        serve(&["--no-warm", "--listen", &server.address])
            .output()
            .unwrap(),
    );
    assert_eq!(ran.code, Some(5));
    assert_contains(&ran.stderr, "choose another address with --listen");
}

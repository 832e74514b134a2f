//! What a request means, and what its reply says.

use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value as Json, json};

use super::client::{JSON, Server, post, serve};
use crate::support::{assert_contains, is_available};

/// The verdict, the run's status and its code.
fn ending(reply: &Json) -> String {
    let run = &reply["run_result"];
    format!(
        "{} {} {}",
        reply["status"], run["status"], run["return_code"]
    )
    .replace('"', "")
}

fn text<'a>(reply: &'a Json, pointer: &str) -> &'a str {
    reply.pointer(pointer).and_then(Json::as_str).unwrap()
}

fn assert_ends_as_a_process_would(server: &Server) {
    for (code, expected, stderr) in [
        ("import sys; sys.exit()", "Success Finished 0", ""),
        ("import sys; sys.exit(3)", "Failed Finished 3", ""),
        ("import sys; sys.exit(-1)", "Failed Finished 255", ""),
        ("import sys; sys.exit(1)", "Failed Finished 1", ""),
        ("import sys; sys.exit('why')", "Failed Finished 1", "why\n"),
        ("[bytes(10**6)] * 10**5", "Success Finished 0", ""),
    ] {
        let reply = server.run(json!({"code": code}));
        assert_eq!(ending(&reply), expected, "{code}: {reply}");
        assert_eq!(text(&reply, "/run_result/stderr"), stderr, "{code}");
        assert_eq!(reply["message"], "");
    }
    let reply = server.run(json!({"code": "print('so far')\n1 / 0"}));
    assert_eq!(ending(&reply), "Failed Finished 1");
    assert_eq!(text(&reply, "/run_result/stdout"), "so far\n");
    assert_contains(text(&reply, "/run_result/stderr"), "line 2");
    assert_contains(text(&reply, "/run_result/stderr"), "ZeroDivisionError");
    let reply = server.run(json!({"code": "while True: pass", "run_timeout": 0.2}));
    assert_eq!(ending(&reply), "Failed TimeLimitExceeded null");
}

fn assert_carries_files(server: &Server) {
    let reply = server.run(json!({
        "code": "open('out.txt', 'w').write(open('in/a.txt').read() * 2)",
        "files": {"in/a.txt": "aG\nk=", "skipped": null},
        "fetch_files": ["./out.txt", "in/a.txt", "absent", "skipped", "../etc/passwd"],
    }));
    assert_eq!(
        reply["files"],
        json!({"./out.txt": "aGloaQ==", "in/a.txt": "aGk="})
    );
    let code = "import os
os.remove('deleted'); os.rename('moved', 'new')
os.remove('folder'); os.mkdir('folder')
with open('rewritten', 'w') as file: file.write('ho')";
    let given = ["deleted", "moved", "folder", "rewritten", "left"];
    let reply = server.run(json!({
        "code": code,
        "files": Json::from_iter(given.map(|path| (path, "aGk="))),
        "fetch_files": ["deleted", "moved", "new", "folder", "rewritten", "left"],
    }));
    assert_eq!(
        reply["files"],
        json!({"new": "aGk=", "rewritten": "aG8=", "left": "aGk="})
    );
}

#[test]
fn a_reply_has_sandboxfusions_fields() {
    let server = Server::start(&["--input", "extra=1"]);
    let mut reply = server.run(json!({
        "compile_timeout": 10, "code": "print(int(input()) + extra)", "stdin": "41\n",
        "memory_limit_MB": 1024, "language": "python", "files": {}, "fetch_files": [],
    }));
    assert!(reply["run_result"]["execution_time"].take().is_f64());
    let expected = json!({
        "status": "Success", "message": "", "compile_result": null, "executor_pod_name": null,
        "files": {},
        "run_result": {
            "status": "Finished", "execution_time": null, "return_code": 0,
            "stdout": "42\n", "stderr": "",
        },
    });
    assert_eq!(reply, expected);

    let mut kept_alive = server.send("GET /v1/ping HTTP/1.1\r\n\r\n");
    assert_eq!(kept_alive.reply(), (200, json!("pong")));
    for (line, status) in [("GET /run_code", 405), ("POST /run_jupyter", 404)] {
        kept_alive.send(&format!("{line} HTTP/1.1\r\n\r\n"));
        assert_eq!(kept_alive.reply().0, status);
    }
}

#[test]
fn programs_end_as_processes_would_and_share_no_files() {
    let in_docker = crate::docker::options().map(|_| {
        Server::spawn(&mut serve(&[
            "--isolation=docker",
            "--image",
            &crate::docker::image(),
        ]))
    });
    let in_process = Server::spawn(&mut serve(&["--isolation=in-process"]));
    for server in [Server::start(&[]), in_process]
        .into_iter()
        .chain(in_docker)
    {
        assert_ends_as_a_process_would(&server);
        assert_carries_files(&server);
        let reply = server.run(json!({"code": "import os; print(os.listdir())"}));
        assert_eq!(text(&reply, "/run_result/stdout"), "[]\n");
    }
}

#[test]
fn files_are_fetched_from_a_workspace_too() {
    let folder = tempfile::tempdir().unwrap();
    assert_carries_files(&Server::start(&[
        "--workspace",
        folder.path().to_str().unwrap(),
    ]));
}

#[test]
fn a_bad_body_is_refused_and_what_cannot_run_is_a_sandbox_error() {
    let server = Server::start(&[]);
    let many =
        json!({"code": "", "fetch_files": Vec::from_iter((0..1001).map(|it| it.to_string()))});
    for (body, cause) in [
        ("", "no JSON object"),
        (
            r#"["1", null, null, null, null, null, null]"#,
            "no JSON object",
        ),
        ("{", "EOF"),
        ("{}", "missing field `code`"),
        (r#"{"code": 1}"#, "expected a string"),
        (r#"{"code": "", "run_timeout": 0}"#, "above zero"),
        (&many.to_string(), "1000 files"),
    ] {
        let (status, reply) = server.send(&post(JSON, body)).reply();
        assert_eq!(status, 422, "{body}");
        assert_contains(text(&reply, "/detail"), cause);
    }
    for (request, cause) in [
        (json!({"code": "", "language": "cpp"}), "not 'cpp'"),
        (json!({"code": "", "files": {"a": "?"}}), "not Base64"),
        (json!({"code": "", "files": {"../a": ""}}), "`..`"),
        (json!({"code": "", "memory_limit_MB": 0.001}), "at least"),
    ] {
        let reply = server.run(request);
        assert_eq!(ending(&reply), "SandboxError null null");
        assert_contains(text(&reply, "/message"), cause);
    }
    let nulls = json!({
        "code": "", "stdin": null, "memory_limit_MB": null, "files": null, "run_timeout": 1e300,
    });
    assert_eq!(ending(&server.run(nulls)), "Success Finished 0");
}

#[test]
fn a_request_gets_the_lower_of_its_own_limits_and_the_servers() {
    let server = Server::start(&[]);
    let allocate = |bytes: u64, asked: i32| {
        server.run(json!({"code": format!("kept = bytes({bytes})"), "memory_limit_MB": asked}))
    };
    assert_eq!(ending(&allocate(400 << 20, -1)), "Success Finished 0");
    let reply = allocate(400 << 20, 100);
    assert_eq!(ending(&reply), "Failed Finished 1");
    assert_contains(text(&reply, "/run_result/stderr"), "max_memory of 100MiB");
    assert_contains(
        text(&allocate(2 << 30, 4096), "/message"),
        "1GiB; raise that with --max-memory",
    );

    let reply = Server::start(&["--timeout=200ms"]).run(json!({"code": "while True: pass"}));
    assert_eq!(ending(&reply), "Failed TimeLimitExceeded null");
    assert_contains(text(&reply, "/message"), "raise that with --timeout");
}

#[test]
fn by_default_an_answer_may_have_16_mib() {
    let server = Server::start(&[]);
    let print = |size: usize| {
        server.run(json!({"code": format!("print('x' * {size}, end='')"), "memory_limit_MB": 256}))
    };
    let reply = print(16 << 20);
    assert_eq!(ending(&reply), "Success Finished 0");
    assert!(text(&reply, "/run_result/stdout") == "x".repeat(16 << 20));
    assert_contains(
        text(&print((16 << 20) + 1), "/message"),
        "max_output of 16MiB",
    );
}

#[test]
fn debugging_on_stderr_fails_nothing_but_too_much_stdout_does() {
    let server = Server::start(&["--max-output=10KiB"]);
    let code = "import sys\nprint('x' * 100_000, file=sys.stderr)\nprint(42)";
    let reply = server.run(json!({"code": code}));
    assert_eq!(ending(&reply), "Success Finished 0");
    assert_eq!(text(&reply, "/run_result/stdout"), "42\n");
    assert!((1..20_000).contains(&text(&reply, "/run_result/stderr").len()));
    let reply = server.run(json!({"code": "print('x' * 100_000)"}));
    assert_eq!(ending(&reply), "Failed Finished 1");
    assert_contains(text(&reply, "/message"), "max_output");
}

#[test]
fn a_denial_is_in_the_reply_and_once_in_the_log_even_if_it_was_caught() {
    let server = Server::start(&[]);
    for _ in 0..2 {
        let reply = server.run(json!({"code": "import numpy"}));
        assert_eq!(ending(&reply), "Failed Finished 1");
        assert_contains(text(&reply, "/message"), "Docker");
        assert_contains(text(&reply, "/run_result/stderr"), "Docker");
    }
    let reply = server.run(json!({"code": "try: import socket\nexcept Exception: pass"}));
    assert_eq!(ending(&reply), "Success Finished 0");
    assert_contains(text(&reply, "/message"), "socket is not in the allowlist");
    server.signal(Signal::TERM);
    let log = server.wait().1;
    assert_eq!(log.lines().count(), 2, "{log}");
    assert_contains(&log, "numpy");
    assert_contains(&log, "socket");
}

/// For a task with `fn_name`, verl imports all of these, and finds the function in `globals()`.
#[test]
fn a_program_runs_inside_a_wrapper_like_verls() {
    let modules = "string re datetime collections heapq bisect copy math random statistics \
                   itertools functools operator io sys json builtins typing";
    let stars = String::from_iter(modules.split(' ').map(|it| format!("from {it} import *\n")));
    let code = format!(
        "{stars}import traceback, {}
class Solution:
    def top(self, words: List[str], count: int) -> Optional[list]:
        return nlargest(count, Counter(words).values()) + [pow(2, 3, 5), maxsize > inf]
if __name__ == '__main__':
    method = getattr(globals()['Solution'](), 'top')
    print(json.dumps(method(*map(json.loads, stdin.read().split('\\n')))))
    try: method()
    except Exception: sys.stderr.write(traceback.format_exc())",
        modules.replace(' ', ", ")
    );
    let reply = Server::start(&[]).run(json!({"code": code, "stdin": "[\"a\", \"b\", \"a\"]\n1"}));
    assert_eq!(
        text(&reply, "/run_result/stdout"),
        "[2, 3, false]\n",
        "{reply}"
    );
    assert_contains(text(&reply, "/run_result/stderr"), "TypeError");
    assert_eq!(reply["message"], "");
}

#[test]
fn the_manuals_client_works() {
    if !is_available("python3", Command::new("python3").arg("-V")) {
        return;
    }
    let server = Server::start(&[]);
    let example = include_str!("../../../docs/serve.md")
        .split("```python")
        .nth(1)
        .unwrap();
    let example = example
        .split("```")
        .next()
        .unwrap()
        .replace("127.0.0.1:8080", &server.address);
    let ran = Command::new("python3")
        .args(["-c", &example])
        .env("no_proxy", "*")
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

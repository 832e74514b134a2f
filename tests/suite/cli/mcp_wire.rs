//! `snipbox mcp`, one message at a time: long replies, sessions, bad lines and the end of stdin.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, RgbImage};
use serde_json::{Value, json};

use crate::support::{assert_contains, command, snipbox};

const FOR_EVER: &str = "while True: pass";

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    fn start(flags: &[&str]) -> Self {
        let mut mcp = command(["mcp", "--isolation=in-process", "--timeout=1h"]);
        let mut server = mcp.args(flags).stdin(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self {
            server,
            replies,
            last_id: 0,
        };
        let info = json!({"name": "test", "version": "0"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}),
        );
        client.reply();
        client
    }

    fn write(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        self.last_id
    }

    fn call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Returns once the server has taken the cancellation in.
    fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.write(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
                .to_string(),
        );
        self.ping();
    }

    #[track_caller]
    fn ping(&mut self) {
        let id = self.request("ping", json!({}));
        assert_eq!(self.reply()["id"], id);
    }

    fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The next reply's text, after a `!` if it is an error.
    fn text(&mut self) -> String {
        let result = &self.reply()["result"];
        let mark = if result["isError"] == true { "!" } else { "" };
        format!("{mark}{}", result["content"][0]["text"].as_str().unwrap())
    }

    fn run(&mut self, session: impl Into<Value>, code: &str) -> String {
        self.call(
            "run_python",
            json!({"code": code, "session": session.into()}),
        );
        self.text()
    }

    fn reset(&mut self, session: &str) {
        self.call("reset_session", json!({"session": session}));
        assert_eq!(self.text(), "The session was reset.");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn a_long_reply_keeps_its_head_its_tail_and_the_session() {
    let mut client = Client::start(&["--max-reply", "1000"]);
    for (code, head, tail) in [
        (
            "x = 7; print(list(range(100_000)))",
            "[0, 1, 2",
            "99998, 99999]",
        ),
        ("list(range(300_000))", "[value]\n[0, 1", "299998, 299999]"),
        (
            "print('é' * 5000); 1 / 0",
            "!éé",
            "ZeroDivisionError: division by zero",
        ),
        (
            "'\\0' * 9_000_000",
            "[value]\n'\\x00",
            " more bytes left out]\n",
        ),
    ] {
        let text = client.run((), code);
        assert!(text.starts_with(head) && text.ends_with(tail), "{text}");
        assert!(
            (980..=1000).contains(&text.trim_start_matches('!').len()),
            "{text}"
        );
    }
    assert_eq!(client.run((), "print('x' * 1000)").len(), 1000);
    let cut = client.run((), "print('y' * 1001)");
    let shown = cut.matches('y').count() - "bytes".matches('y').count();
    assert_contains(
        &cut,
        &format!("y\n[{} more bytes left out]\ny", 1001 - shown),
    );
    assert_eq!(client.run((), "x"), "[value]\n7");
}

#[test]
fn by_default_the_preset_is_script_and_a_reply_has_32_kib() {
    let mut client = Client::start(&[]);
    assert_contains(&client.run((), "import socket"), "allowlist 'script'");
    assert_eq!(client.run((), "print('x' * 32768)"), "x".repeat(32768));
    let cut = client.run((), "print('x' * 32769)");
    assert!(cut.len() <= 32768 && cut.contains("more bytes left out"));
}

#[test]
fn sessions_share_nothing_and_do_not_wait_for_each_other() {
    let mut client = Client::start(&[]);
    for name in ["a", "b", ""] {
        client.run(name, &format!("x = 'in {name}'"));
    }
    client.call("run_python", json!({"code": FOR_EVER, "session": "busy"}));
    client.reset("a");
    assert_contains(&client.run("a", "x"), "NameError");
    assert_eq!(client.run("b", "x"), "[value]\n'in b'");
    assert_eq!(client.run((), "x"), "[value]\n'in '");
    assert_contains(&client.run(1, "x"), "!run_python takes");
    assert_contains(&client.run("n".repeat(129), "x"), "at most 128 characters");
}

#[test]
fn past_the_cap_a_session_is_refused_and_none_is_lost() {
    let mut client = Client::start(&["--max-sessions", "2"]);
    client.run("a", "x = 1");
    client.run("b", "x = 2");
    assert_contains(&client.run("c", "3"), "!There are already 2 named sessions");
    assert_eq!(client.run((), "3"), "[value]\n3");
    client.reset("never used");
    client.reset("b");
    assert_eq!(client.run("c", "3"), "[value]\n3");
    assert_eq!(client.run("a", "x"), "[value]\n1");
}

#[test]
fn an_idle_session_ends_and_is_told_so_but_a_busy_or_the_shared_one_stays() {
    let mut client = Client::start(&["--session-timeout", "100ms"]);
    client.run((), "x = 1");
    client.run("idle", "x = 1");
    client.call(
        "run_python",
        json!({"code": "import time; x = 2; time.sleep(0.4)", "session": "busy"}),
    );
    client.call("run_python", json!({"code": "x", "session": "busy"}));
    client.text();
    assert_eq!(client.text(), "[value]\n2");
    let text = client.run("idle", "x");
    assert!(
        text.starts_with("!The session was idle") && text.contains("NameError"),
        "{text}"
    );
    assert_eq!(client.run((), "x"), "[value]\n1");
}

#[test]
fn every_session_has_the_inputs_however_it_starts() {
    let mut client = Client::start(&["--input", "orders=[1]", "--max-output", "10"]);
    client.request("tools/list", json!({}));
    assert_contains(
        &client.reply()["result"]["tools"][0]["description"].to_string(),
        "orders (list)",
    );
    assert_eq!(
        client.run((), "orders.append(2); orders"),
        "[value]\n[1, 2]"
    );
    assert_contains(&client.run("a", "("), "\"<snippet-1>\"");
    assert_eq!(client.run("a", "orders"), "[value]\n[1]");
    client.reset("");
    assert_eq!(
        client.run((), "orders.append(3); orders"),
        "[value]\n[1, 3]"
    );
    assert_contains(&client.run((), "print('x' * 99)"), "max_output");
    assert_eq!(client.run((), "orders"), "[value]\n[1, 3]");
    assert_contains(
        &client.run((), "'x' * 2 ** 50"),
        "files in /sandbox are gone.\nThe session's state was lost",
    );
    assert_eq!(client.run((), "orders"), "[value]\n[1]");

    for flag in [
        "--input=a b=1",
        "--input-file=x=-",
        "--max-reply=0",
        "--session-timeout=0s",
    ] {
        assert_eq!(
            snipbox(["mcp", "--isolation=in-process", flag]).code,
            Some(2),
            "{flag}"
        );
    }
}

#[test]
fn a_request_that_cannot_be_read_is_answered_and_the_server_goes_on() {
    let mut client = Client::start(&[]);
    let call = |code: &[u8]| {
        let start =
            br#"{"method": "tools/call", "params": {"name": "run_python", "arguments": {"code": "#;
        [start, code, br#"}}, "jsonrpc": "2.0", "id": "last"}"#].concat()
    };
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let long = format!("\"{}\"", "x".repeat(17 << 20));
    for (line, id, code) in [
        (call(br#""\ud83d""#), json!("last"), -32700),
        (call(b"\"\xff\""), json!("last"), -32700),
        (call(deep.as_bytes()), json!("last"), -32700),
        (call(long.as_bytes()), json!("last"), -32600),
        (
            br#"{"jsonrpc": "2.0", "id": 7, "method": "#.into(),
            json!(7),
            -32700,
        ),
        (br#"{"id": 7, "method": "ping"}"#.into(), json!(7), -32600),
        (
            br#"{"jsonrpc": "2.0", "id": 1.5, "method": "ping"}"#.into(),
            Value::Null,
            -32600,
        ),
        (b"[]".into(), Value::Null, -32600),
        (b"hello".into(), Value::Null, -32700),
    ] {
        client.write(line);
        let reply = client.reply();
        assert_eq!(
            (&reply["id"], &reply["error"]["code"]),
            (&id, &json!(code)),
            "{reply}"
        );
    }
    // An answer to one of these could be echoed back for ever.
    client.write("");
    client.write(r#"{"jsonrpc": "2.0", "error": {"code": -32700, "message": "?"}}"#);
    client.write(r#"{"jsonrpc": "2.0", "method": "notifications/other", "params": ["\ud83d"]}"#);
    client.ping();
}

#[test]
fn a_reset_that_is_cancelled_in_the_queue_does_not_reset() {
    let mut client = Client::start(&[]);
    client.run((), "x = 1");
    // The reset and its cancellation are sent long before this ends.
    client.call("run_python", json!({"code": "import time; time.sleep(2)"}));
    let reset = client.call("reset_session", json!({}));
    client.cancel(reset);
    client.text();
    assert_eq!(client.run((), "x"), "[value]\n1");
}

#[test]
fn the_end_of_stdin_stops_a_running_call_and_answers_every_call() {
    let mut client = Client::start(&[]);
    for code in ["1", FOR_EVER, FOR_EVER, "2"] {
        client.call("run_python", json!({"code": code}));
    }
    drop(client.server.stdin.take());
    assert_eq!(client.text(), "[value]\n1");
    for _ in 0..3 {
        assert_contains(&client.text(), "!The call was stopped");
    }
    assert_eq!(client.server.wait().unwrap().code(), Some(0));
}

#[test]
fn the_description_is_short_under_every_embedded_preset() {
    for preset in snipbox::Allowlist::PRESETS
        .iter()
        .filter(|&&name| name != "unrestricted")
    {
        let mut client = Client::start(&["-a", preset]);
        client.request("tools/list", json!({}));
        let description = client.reply()["result"]["tools"][0]["description"].to_string();
        assert!(
            description.len() < 2000 && !description.contains(" more."),
            "{description}"
        );
    }
}

#[test]
fn the_description_names_the_folders_only_where_open_is_granted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let flags = [&format!("--mount={path}:/data"), "--workspace", path];
    for (preset, is_named) in [("-a=script", true), ("-a=stdlib", false)] {
        let mut client = Client::start(&[&flags[..], &[preset]].concat());
        client.request("tools/list", json!({}));
        let tool = client.reply()["result"]["tools"][0].take();
        let description = tool["description"].as_str().unwrap();
        assert!(description.len() < 2000 && !description.contains(path));
        for part in ["Read-only folders: /data.", "/sandbox", "the user's folder"] {
            assert_eq!(description.contains(part), is_named, "{description}");
        }
        assert_eq!(tool["annotations"]["destructiveHint"], true);
    }
    let ran = snipbox([&["mcp", "--isolation=in-process", "-a=stdlib"], &flags[..]].concat());
    assert_contains(&ran.stderr, "-a script");
}

#[test]
fn a_result_lists_the_files_of_its_call_and_shows_the_pictures() {
    let mut client = Client::start(&["--max-reply=4000"]);
    let mut content = |code: &str| {
        client.call("run_python", json!({"code": code}));
        client.reply()["result"]["content"]
            .as_array()
            .unwrap()
            .clone()
    };
    let [png, jpeg, wide] = [
        (ImageFormat::Png, 2),
        (ImageFormat::Jpeg, 2),
        (ImageFormat::Png, 9000),
    ]
    .map(|(format, width)| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        RgbImage::new(width, 2)
            .write_to(&mut bytes, format)
            .unwrap();
        bytes.into_inner()
    });
    let first = content(&format!(
        r"
whole, jpeg, wide = map(bytes, [{png:?}, {jpeg:?}, {wide:?}])
def write(name, data):
    with open(name, 'wb') as file: file.write(data)
write('a.png', whole); write('b', jpeg); write('c.png', b'text'); write('d\n.png', whole[:8])
write('e.png', wide); write('f', b'text')
1 / 0"
    ));
    let listed = format!(
        "[files]\na.png ({} bytes)\nb ({} bytes)\n\
         c.png (4 bytes; not shown, since it is no PNG, JPEG, GIF or WebP)\n\
         d\\n.png (8 bytes; not shown, since it does not decode)\n\
         e.png ({} bytes; too large to show; the most is 8,000 pixels a side, and 128 MiB decoded)\n\
         f (4 bytes)\n",
        png.len(),
        jpeg.len(),
        wide.len()
    );
    assert_contains(first[0]["text"].as_str().unwrap(), &listed);
    let image = |mime_type: &str, bytes: &[u8]| json!({"type": "image", "mimeType": mime_type, "data": BASE64_STANDARD.encode(bytes)});
    assert_eq!(
        first[1..],
        [image("image/png", &png), image("image/jpeg", &jpeg)]
    );

    let unchanged = content("open('a.png', 'rb').read() == whole");
    assert_eq!(
        unchanged,
        [json!({"type": "text", "text": "[value]\nTrue"})]
    );

    let damaged = content("for n in range(17): write(f'cut{n:02}.png', whole[:-12])");
    assert_eq!(damaged.len(), 1);
    assert_contains(&damaged[0].to_string(), "only 16 pictures are looked at");
    let large = content("write('large.png', whole + bytes(4 << 20))");
    assert_eq!(large.len(), 1);
    assert_contains(&large[0].to_string(), "bytes; too large to show");
    let many = content("for n in range(60): write(f'{n:02}.png', whole)");
    assert_eq!(many.len(), 1 + 8);
    assert_contains(
        &many[0].to_string(),
        &format!("08.png ({} bytes; only 8 pictures are shown)", png.len()),
    );
    assert_contains(&many[0].to_string(), "and 10 more");
    // After the 50 that are listed, only eight are read.
    let late = |empty| {
        format!("for n in range({empty}): write(f'{{n:02}}.png', b'')\nwrite('z.png', whole)")
    };
    assert_eq!((content(&late(57)).len(), content(&late(58)).len()), (2, 1));
}

#[test]
fn a_denial_that_was_caught_is_told_and_await_works() {
    let mut client = Client::start(&[]);
    let text = client.run((), "try: import socket\nexcept Exception: print('no')");
    assert!(
        text.starts_with("no\n[caught denials]\nsocket is not in"),
        "{text}"
    );
    assert!(!client.run((), "import socket").contains("[caught denials]"));
    client.run((), "import asyncio\nn = await asyncio.sleep(0, 21)");
    assert_eq!(
        client.run((), "await asyncio.sleep(0, n * 2)"),
        "[value]\n42"
    );
}

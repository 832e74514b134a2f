//! What a snippet reads from stdin.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use snipbox::{Error, Event, Limit, Snippet};

use super::driven::{WAITS, to_the_end};
use super::repr;

/// A person at a keyboard. Each read waits for a line.
struct Typist(Receiver<&'static str>);

impl Read for Typist {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.recv().unwrap_or("").as_bytes().read(buffer)
    }
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("the line is down"))
    }
}

at_every_level! {
    fn each_run_has_its_own_bytes(level) {
        let mut session = level.script().build().unwrap().session();
        let mut read = |code: &str, stdin: &[u8]| repr(session.run(Snippet::new(code).stdin(stdin)));
        assert_eq!(read("import sys\ninput(), sys.stdin.read()", "é\nb\nc".as_bytes()), r"('é', 'b\nc')");
        assert_eq!(read("input()", b"first\nleft over\n"), "'first'");
        assert_eq!(read("sys.stdin.buffer.read()", b"\xff\0"), r"b'\xff\x00'");
        assert_eq!(read("len(sys.stdin.buffer.read())", &vec![7; 3_000_001]), "3000001");
        assert_eq!(read("try: input()\nexcept EOFError: end = True\nend", b""), "True");
    }

    fn a_reader_is_read_after_the_prompt(level) {
        let sandbox = level.script().build().unwrap();
        for wait in WAITS {
            let (keys, typed) = mpsc::channel();
            let mut run = sandbox.start(Snippet::new("input('Name? ')").stdin_reader(Typist(typed))).unwrap();
            assert!(matches!(wait(&mut run), Ok(Event::Output(_, prompt)) if prompt == "Name? "));
            keys.send("A").and(keys.send("da\n")).unwrap();
            assert_eq!(repr(Ok(to_the_end(&mut run, wait).0)), "'Ada'");
        }
    }

    fn a_reader_is_read_only_when_asked_and_its_failure_is_an_error(level) {
        let mut session = level.script().build().unwrap().session();
        assert_eq!(repr(session.run(Snippet::new("import sys\n1").stdin_reader(Broken))), "1");
        let failure = session.run(Snippet::new("input()").stdin_reader(Broken)).unwrap_err();
        assert!(matches!(failure, Error::Stdin(_)), "{failure}");
        assert_eq!(failure.to_string(), "cannot read the snippet's stdin: the line is down");
        assert_eq!(repr(session.run("sys.__name__")), "'sys'");
    }

    fn the_timeout_holds_while_a_snippet_waits_for_stdin(level) {
        let sandbox = level.script().timeout(Duration::from_millis(500)).build().unwrap();
        let (_keys, typed) = mpsc::channel();
        let outcome = sandbox.run(Snippet::new("input()").stdin_reader(Typist(typed))).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::Timeout));
    }
}

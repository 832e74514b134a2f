//! "Did you mean", in the traceback and in what the command prints.

use crate::support::{assert_contains, snipbox};

fn error(allowlist: &str, code: &str) -> serde_json::Value {
    snipbox(["run", "--json", "-a", allowlist, "-c", code]).json()["error"].clone()
}

/// What the traceback's last line has after the message.
fn advice(allowlist: &str, code: &str) -> String {
    let error = error(allowlist, code);
    let [traceback, message] = ["traceback", "message"].map(|key| error[key].as_str().unwrap());
    traceback.rsplit_once(message).unwrap().1.trim().to_owned()
}

#[test]
fn a_near_name_is_offered() {
    let method = "class A:\n    def f(self):\n        self.size = self._width = 1\n        ";
    for (code, meant) in [
        ("total = 1\ntotl", "total"),
        ("def f(count): return cuont\nf(1)", "count"),
        ("prnt(1)", "print"),
        ("[].apend(1)", "append"),
        ("import math\nmath.sqr", "sqrt"),
        ("from math import sqr", "sqrt"),
        (&format!("{method}size\nA().f()"), "self.size"),
        (&format!("{method}self.width\nA().f()"), "_width"),
    ] {
        assert_eq!(
            advice("stdlib", code),
            format!(". Did you mean: '{meant}'?"),
            "{code}"
        );
    }
    assert_eq!(
        advice("stdlib", "json.loads"),
        ". Did you forget to import 'json'?"
    );
}

#[test]
fn only_what_is_granted_is_offered() {
    for (allowlist, code) in [
        ("minimal", "sortd([])"),
        ("minimal", "json.loads"),
        ("stdlib", "import sys\nsys.modles"),
        ("stdlib", "(lambda: 0).__global__"),
        ("stdlib", "opan = 1\nopen"),
        ("stdlib", "nothing_like_it"),
    ] {
        assert_eq!(advice(allowlist, code), "", "{code}");
    }
}

#[test]
fn the_message_stays_as_python_has_it_and_the_command_shows_the_advice() {
    let code = "def f():\n    [].apend\nf()";
    assert_eq!(
        error("stdlib", code)["message"],
        "'list' object has no attribute 'apend'"
    );
    let stderr = snipbox(["run", "-a", "stdlib", "-c", code]).stderr;
    assert_contains(&stderr, "help: Did you mean: 'append'?");
    assert_eq!(stderr.matches("has no attribute").count(), 1, "{stderr}");
}

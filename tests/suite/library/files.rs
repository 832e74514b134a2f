//! Files that go into a run and come out of it.

use snipbox::{Error, Limit, Outcome, Sandbox, Snippet};

use super::repr;
use crate::support::assert_contains;

pub fn listed(outcome: &Outcome) -> Vec<(&str, u64)> {
    outcome
        .files()
        .iter()
        .map(|file| (file.path(), file.size()))
        .collect()
}

at_every_level! {
    fn files_go_in_and_what_was_made_or_changed_comes_out(level) {
        let mut session = level.script().build().unwrap().session();
        let code = "
from pathlib import Path
Path('out').mkdir()
Path('out/big').write_bytes(Path('in/kept.bin').read_bytes() * 1_000_000)
Path('empty').touch()
with open('log', 'a') as log: log.write('b')
Path('/tmp/elsewhere').write_text('x')
Path('brief').write_text('x'); Path('brief').unlink()";
        let snippet = Snippet::new(code).file("./in/kept.bin", *b"\xff\0\n").file("/sandbox/log", "a");
        let outcome = session.run(snippet).unwrap();
        assert_eq!(listed(&outcome), [("empty", 0), ("log", 2), ("out/big", 3_000_000)], "{outcome:?}");
        assert_eq!((outcome.file("log"), outcome.file("in/kept.bin")), (Some(&b"ab"[..]), None));
        assert!(outcome.file("out/big") == Some(&b"\xff\0\n".repeat(1_000_000)));
        let json = serde_json::to_value(&outcome).unwrap();
        assert_eq!(json["files"][1], serde_json::json!({"path": "log", "size": 2}));

        let next = session.run("Path('log').read_text()").unwrap();
        assert_eq!((next.value().as_str(), listed(&next)), (Some("ab"), vec![]));
        let failed = session.run("Path('partial').write_text('abc')\n1 / 0").unwrap();
        assert_eq!(listed(&failed), [("partial", 3)]);
    }
}

at_embedded_levels! {
    fn files_in_memory_last_for_one_run_and_count_toward_max_memory(level) {
        let sandbox = level.script().max_memory(32 << 20).build().unwrap();
        let code = "import os\nopen('made', 'w').close()\nsorted(os.listdir())";
        assert_eq!(repr(sandbox.run(Snippet::new(code).file("given", ""))), "['given', 'made']");
        assert_eq!(repr(sandbox.run("import os\nos.listdir()")), "[]");

        let outcome = sandbox.run(Snippet::new("1").file("big", vec![0; 33 << 20])).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory));
        assert_contains(outcome.summary(), "files are larger than its max_memory of 32MiB");
    }

    fn the_list_of_files_in_memory_is_whole_or_ends_the_run(level) {
        let sandbox = level.script().max_memory(8 << 20).build().unwrap();
        let code = "
import os
os.mkdir('d')
for n in range(count): open(f'd/{n}', 'w').close()
deep = '/'.join(['x' * 250] * 16)
os.makedirs(deep); os.rename('d', deep + '/d')";
        let run = |count| sandbox.run(Snippet::new(code).input("count", count)).unwrap();
        let whole = run(2000);
        assert_eq!((whole.limit(), whole.files().len()), (None, 2000));
        assert_contains(run(2100).summary(), "the list of the files that the snippet changed is larger");
    }
}

#[test]
fn a_file_s_path_must_stay_in_the_sandbox_s_folder() {
    let sandbox = Sandbox::new().unwrap();
    let long = "n".repeat(256);
    for path in [
        "",
        ".",
        "..",
        "../x",
        "a/../b",
        "/etc/x",
        "/sandbox",
        "/sandboxed",
        "a/",
        "a\0",
        "taken/x",
        &long,
    ] {
        let refused = sandbox.run(Snippet::new("1").file("taken", "").file(path, ""));
        assert!(
            matches!(refused, Err(Error::Path { .. })),
            "{path:?}: {refused:?}"
        );
    }
}

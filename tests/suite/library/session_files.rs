//! Writing and reading a session's files between its runs.

use std::io::ErrorKind;

use snipbox::{Error, Limit, SandboxBuilder};

use super::repr;
use crate::support::assert_contains;

#[track_caller]
fn kind<T>(result: Result<T, Error>) -> ErrorKind {
    match result.map(drop) {
        Err(Error::SessionFile { cause, .. }) => cause.kind(),
        other => panic!("{other:?}"),
    }
}

fn files_go_in_and_out(builder: SandboxBuilder) {
    let mut session = builder.build().unwrap().session();
    assert_eq!(kind(session.read("in/a")), ErrorKind::NotFound);
    let large = Vec::from_iter((0..3_000_000_u32).map(|n| (n % 251) as u8));
    session.write("in/a", "old").unwrap();
    session.write("/sandbox/in/a", large.clone()).unwrap();
    session.write("empty", "").unwrap();
    assert!(session.read("./in/a").unwrap() == large);
    assert_eq!(session.read("empty").unwrap(), b"");

    let code = "import os
with open('out', 'w') as out: out.write(str(os.path.getsize('in/a')))
os.symlink('out', 'link'), os.symlink('in', 'way'), os.chmod('out', 0), os.chdir('in')
1 / 0";
    let outcome = session.run(code).unwrap();
    assert_contains(outcome.error().unwrap().traceback(), "<snippet-1>");
    assert!(outcome.files().iter().all(|file| file.path() == "out"));
    assert_eq!(session.read("out").unwrap(), b"3000000");

    assert_eq!(kind(session.read("in")), ErrorKind::IsADirectory);
    assert_eq!(kind(session.write("in", "")), ErrorKind::IsADirectory);
    assert_eq!(kind(session.write("out/a", "")), ErrorKind::NotADirectory);
    assert_eq!(kind(session.read("link")), ErrorKind::InvalidInput);
    assert_eq!(kind(session.write("way/a", "")), ErrorKind::InvalidInput);
    for path in ["../a", "/tmp/a", "", "a/", "a\0"] {
        assert!(matches!(session.read(path), Err(Error::Path { .. })));
        assert!(matches!(session.write(path, ""), Err(Error::Path { .. })));
    }
    session.write("link", "replaced").unwrap();
    assert_eq!(session.read("out").unwrap(), b"3000000");
    assert_eq!(repr(session.run("open('../link').read()")), "'replaced'");
}

at_every_level! {
    fn a_session_s_files_are_written_and_read(level) {
        files_go_in_and_out(level.script());
    }

    fn session_files_need_no_grant_and_are_bounded(level) {
        let mut session = level.builder().max_memory(64 << 20).build().unwrap().session();
        session.write("a", "kept").unwrap();
        assert_eq!(kind(session.write("a", vec![0; (64 << 20) + 1])), ErrorKind::FileTooLarge);
        assert_eq!(session.read("a").unwrap(), b"kept");
    }
}

at_embedded_levels! {
    fn a_session_s_files_are_those_of_its_workspace(level) {
        let folder = tempfile::tempdir().unwrap();
        files_go_in_and_out(level.script().workspace(folder.path()));
        assert_eq!(std::fs::read(folder.path().join("link")).unwrap(), b"replaced");
    }

    fn a_file_that_does_not_fit_costs_the_session_nothing(level) {
        let mut session = level.builder().max_memory(32 << 20).build().unwrap().session();
        assert_eq!(repr(session.run("held = bytes(12 << 20)")), "None");
        session.write("a", vec![1; 10 << 20]).unwrap();
        assert_eq!(kind(session.write("b", vec![1; 16 << 20])), ErrorKind::StorageFull);
        assert_eq!(session.read("a").unwrap().len(), 10 << 20);
        assert_eq!(repr(session.run("len(held) >> 20")), "12");
    }

    fn files_in_memory_are_one_session_s_and_go_with_its_variables(level) {
        let sandbox = level.builder().max_memory(32 << 20).build().unwrap();
        let mut session = sandbox.session();
        session.write("a", "mine").unwrap();
        assert_eq!(kind(sandbox.session().read("a")), ErrorKind::NotFound);
        let run = session.start("1").unwrap();
        assert!(matches!(session.read("a"), Err(Error::SessionBusy)));
        drop(run);
        assert_eq!(session.run("bytes(1 << 30)").unwrap().limit(), Some(Limit::MaxMemory));
        assert_eq!(kind(session.read("a")), ErrorKind::NotFound);
    }
}

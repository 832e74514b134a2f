//! The files that a run is given and reports, and the folders that are mounted for it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use snipbox::{DockerError, Error, Limit, Outcome, Snippet};

use super::harness::{builder, options_or_skip, printed, unrestricted};
use super::mock::Mock;

fn files(outcome: &Outcome) -> Vec<(&str, u64, Option<&[u8]>)> {
    let files = outcome.files().iter();
    files
        .map(|file| (file.path(), file.size(), file.contents()))
        .collect()
}

fn folder_with_mode(name: &str, mode: u32) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix(name).tempdir().unwrap();
    fs::write(folder.path().join("in.txt"), "text").unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
    folder
}

#[test]
fn only_regular_files_that_changed_are_reported_and_large_ones_without_contents() {
    let code = "
import os
os.makedirs('locked')
open('locked/new', 'w').write('new')
os.chmod('locked', 0)
open('sparse', 'w').truncate(200 << 20)
os.symlink('/etc/passwd', 'link')
os.mkfifo('pipe')
was = os.stat('rewritten')
open('rewritten', 'w').write('b')
os.utime('rewritten', ns=(was.st_atime_ns, was.st_mtime_ns))";
    let sandbox = builder(options_or_skip!())
        .max_memory(64 << 20)
        .build()
        .unwrap();
    let snippet = Snippet::new(code).file("rewritten", "a").file("kept", "a");
    let outcome = sandbox.run(snippet).unwrap();
    let expected = [
        ("locked/new", 3, Some(&b"new"[..])),
        ("rewritten", 1, Some(b"b")),
        ("sparse", 200 << 20, None),
    ];
    assert_eq!(files(&outcome), expected, "{}", outcome.summary());
    assert_eq!(files(&sandbox.run("open('kept').read()").unwrap()), []);
}

#[test]
fn a_stopped_run_reports_what_it_left_in_the_users_folder() {
    let folder = tempfile::tempdir().unwrap();
    let sandbox = builder(options_or_skip!()).workspace(folder.path());
    let sandbox = sandbox.max_output(9).build().unwrap();
    let outcome = sandbox
        .run("open('out', 'w').write('1')\nwhile True: print()")
        .unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxOutput));
    assert_eq!(files(&outcome), [("out", 1, None)]);
}

#[test]
fn a_mount_is_read_only_whatever_its_names_hold() {
    let folder = folder_with_mode("a,b=\"c\" ", 0o777);
    let at = "/data/x,ro=false \"é\"";
    let code = "
print(open(at + '/in.txt').read())
try: open(at + '/out.txt', 'w')
except OSError as error: print(error.strerror)";
    let sandbox = builder(options_or_skip!())
        .mount(folder.path(), at)
        .build()
        .unwrap();
    let stdout = printed(sandbox.run(Snippet::new(code).input("at", at)));
    assert_eq!(stdout, "text\nRead-only file system\n");
}

#[test]
fn a_mount_that_is_writable_or_unreadable_runs_nothing() {
    let (options, folder) = (options_or_skip!(), folder_with_mode("mount", 0o755));
    let mock = Mock::replacing("*,readonly", r#""${argument%,readonly}""#);
    let sandbox = builder(options.clone().program(mock.program())).mount(folder.path(), "/data");
    let refused = sandbox.build().unwrap().run("1");
    assert!(
        matches!(
            refused,
            Err(Error::Docker(DockerError::LimitDropped { .. }))
        ),
        "{refused:?}"
    );

    let sandbox = builder(options)
        .mount(folder.path(), "/data")
        .build()
        .unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o300)).unwrap();
    let refused = sandbox.run("1");
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();
    assert!(
        matches!(
            refused,
            Err(Error::Docker(DockerError::MountUnreadable { .. }))
        ),
        "{refused:?}"
    );
}

#[test]
fn no_snippet_can_forge_the_list() {
    let code = "
import os, struct
notice = b'n\\x01\\x01x\\x00'
os.write(901, struct.pack('<Q', len(notice)) + notice)";
    let outcome = unrestricted(options_or_skip!()).run(code).unwrap();
    assert_eq!(
        (outcome.status(), files(&outcome)),
        (snipbox::Status::Crashed, vec![])
    );
}

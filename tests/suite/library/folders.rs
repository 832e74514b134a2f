//! Workspaces and mounts.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use snipbox::{CancelHandle, Error, Finish, Limit, Sandbox, Snippet, Status};
use tempfile::TempDir;

use super::files::listed;
use super::{raised, repr};
use crate::support::assert_contains;

/// The folders `work` and `data`, and beside them the file `secret`.
struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        for folder in ["work", "data"] {
            fs::create_dir(host.path(folder)).unwrap();
        }
        host.write("secret", "the secret");
        host
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.path(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn serve(&self, builder: snipbox::SandboxBuilder) -> Sandbox {
        let builder = builder.workspace(self.path("work"));
        builder
            .mount(self.path("data"), "/mnt/data/")
            .build()
            .unwrap()
    }
}

/// Defines `error(code)`, the name of the `errno` that `code` ends on.
const ERROR: &str = "
import errno, os, shutil
from pathlib import Path
def error(code):
    try: exec(code)
    except OSError as raised: return errno.errorcode[raised.errno]
";

at_every_level! {
    fn an_input_file_replaces_a_link_or_pipe_and_never_goes_through_one(level) {
        let host = Host::new();
        fs::create_dir(host.path("work/folder")).unwrap();
        host.write("work/file", "");
        symlink("../secret", host.path("work/link")).unwrap();
        symlink("folder", host.path("work/inward")).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(host.path("work/pipe")).status().unwrap().success());
        let mut session = host.serve(level.script()).session();
        repr(session.run("kept = 1"));
        for (path, cause) in [
            ("file/inner", "not a folder"),
            ("inward/inner", "never followed"),
            ("pipe/inner", "never opened"),
            ("folder", "Is a directory"),
        ] {
            let refused = session.run(Snippet::new("1").file(path, ""));
            assert!(matches!(refused, Err(Error::Path { .. })), "{path}: {refused:?}");
            assert_contains(&refused.unwrap_err().to_string(), cause);
        }
        let snippet = Snippet::new("kept, open('link').read() + open('pipe').read()");
        assert_eq!(repr(session.run(snippet.file("link", "a").file("pipe", "b"))), "(1, 'ab')");
        assert_eq!(host.read("secret"), "the secret");
        assert_eq!(fs::read_dir(host.path("work")).unwrap().count(), 5);
    }

    fn a_workspace_is_changed_and_a_mount_is_only_read(level) {
        let host = Host::new();
        host.write("data/rows", "1\n2\n");
        host.write("work/kept", "k");
        host.write("work/log", "a");
        let sandbox = host.serve(level.script());
        let mut session = sandbox.session();
        let code = "
os.makedirs('out/deep')
shutil.copyfile('/mnt/data/rows', 'out/deep/rows')
with open('log', 'a') as log: log.write(Path('in/given').read_text() + Path('kept').read_text())
os.rename('out', 'moved')
sorted(os.listdir()), os.listdir('/mnt/data')";
        let outcome = session.run(Snippet::new(format!("{ERROR}{code}")).file("in/given", "b")).unwrap();
        assert_eq!(listed(&outcome), [("log", 3), ("moved/deep/rows", 4)], "{outcome:?}");
        assert_eq!(outcome.file("log"), None);
        assert_eq!(repr(Ok(outcome)), "(['in', 'kept', 'log', 'moved'], ['rows'])");
        assert_eq!((&*host.read("work/log"), &*host.read("work/moved/deep/rows")), ("abk", "1\n2\n"));
        assert_eq!(sandbox.workspace().unwrap().read("log").unwrap(), b"abk");

        let code = r#"{error(code.replace('P', '"/mnt/data/rows"')) for code in [
    'open(P, "w")', 'open(P, "r+")', 'open(P + "2", "x")', 'os.remove(P)', 'os.mkdir(P + "2")',
    'os.rename(P, P + "2")', 'os.chmod(P, 0)', 'os.utime(P, (1, 1))', 'os.symlink("rows", P + "2")']}"#;
        assert_eq!(repr(session.run(code)), "{'EROFS'}");
        assert_eq!(repr(session.run("error('os.link(\"/mnt/data/rows\", \"alias\")')")), "'EXDEV'");
        assert_eq!(host.read("data/rows"), "1\n2\n");

        drop(session);
        sandbox.cleanup().unwrap();
        assert_eq!(host.read("work/kept"), "k");
    }

    fn a_run_that_a_host_function_ends_flushes_its_files_and_leaves_no_stdin(level) {
        let host = Host::new();
        let builder = level.script().function("done", [], || Ok(Finish(())));
        let code = "
class Noisy:
    def __del__(self): print('late')
def report():
    with open('report', 'w') as file:
        file.write(input())
        for _ in [open('report'), Noisy()]: done()
report()";
        for sandbox in [builder.clone().build().unwrap(), host.serve(builder)] {
            let mut session = sandbox.session();
            let outcome = session.run(Snippet::new(code).stdin("abc\nleft over\n")).unwrap();
            assert_eq!((outcome.finished_by(), listed(&outcome)), (Some("done"), vec![("report", 3)]));
            assert_eq!(repr(session.run(Snippet::new("input()").stdin("new"))), "'new'");
        }
    }

    fn a_workspace_gives_the_errors_and_the_details_of_a_real_folder(level) {
        let host = Host::new();
        let mut session = host.serve(level.script()).session();
        let code = r#"
os.makedirs('d/e'); Path('f').write_text('0123456789'); os.symlink('f', 'l'); os.link('f', 'h')
[error(code) for code in ['open("none")', 'open("d")', 'open("d", "w")', 'open("f/x")', 'open("f", "x")',
    'os.mkdir("d")', 'os.mkdir(".")', 'os.rmdir("d")', 'os.rmdir("f")', 'os.remove("d")', 'os.listdir("f")',
    'os.readlink("f")', 'os.rename("d", "d/e/g")', 'os.rename("f", "d")', 'open("n" * 256)']]"#;
        let expected = "ENOENT EISDIR EISDIR ENOTDIR EEXIST EEXIST EEXIST ENOTEMPTY ENOTDIR EISDIR ENOTDIR \
                        EINVAL EINVAL EISDIR ENAMETOOLONG";
        let errors: Vec<String> = session.run(format!("{ERROR}{code}")).unwrap().value().to_serde().unwrap();
        assert_eq!(errors.join(" "), expected);
        assert_eq!(repr(session.run("left_open = open('l', 'r+b', buffering=0)\nleft_open.seek(2)")), "2");
        let code = "
left_open.write(b'ab'); left_open.truncate(5); left_open.close()
os.chmod('f', 0o640); os.utime('f', (10, 20))
found = os.stat('l')
Path('h').read_text(), oct(found.st_mode), found.st_mtime, found.st_nlink, os.readlink('l')";
        assert_eq!(repr(session.run(code)), "('01ab4', '0o100640', 20.0, 2, 'f')");
    }
}

at_embedded_levels! {
    fn no_path_or_link_leads_out_and_no_pipe_is_opened(level) {
        let host = Host::new();
        for folder in ["work", "data"] {
            symlink(host.path("secret"), host.path(folder).join("absolute")).unwrap();
            symlink("../secret", host.path(folder).join("relative")).unwrap();
            symlink("..", host.path(folder).join("up")).unwrap();
            assert!(std::process::Command::new("mkfifo").arg(host.path(folder).join("pipe")).status().unwrap().success());
        }
        let sandbox = host.serve(level.script());
        let mut session = sandbox.session();
        let code = "
paths = [f'{folder}/{name}' for folder in ['.', '/mnt/data'] for name in ['absolute', 'relative', 'up/secret', '../secret']]
{error(f'open({path!r})') for path in paths}, all(error(f'open({path!r}, \"w\")') for path in paths)";
        assert_eq!(repr(session.run(format!("{ERROR}{code}"))), "({'ENOENT'}, True)");
        let code = r#"{error(it) for it in ['open("pipe")', 'open("pipe", "w")', 'open("/mnt/data/pipe")', 'os.utime("pipe")']}"#;
        assert_eq!(repr(session.run(code)), "{'EACCES'}");
        assert_contains(&raised(&mut session, "os.symlink('/etc/passwd', 'bait')"), "PermissionError");
        assert_contains(&raised(&mut session, "os.symlink('../secret', 'bait')"), "PermissionError");
        assert_contains(&raised(&mut session, "os.chmod('.', 0o777)"), "PermissionError");
        repr(session.run("Path('program').touch(0o6777); os.chmod('program', 0o6755)"));
        assert_eq!(fs::metadata(host.path("work/program")).unwrap().permissions().mode() & 0o7777, 0o755);

        assert_eq!(repr(sandbox.run(Snippet::new("open('relative').read()").file("relative", "new"))), "'new'");
        let refused = sandbox.run(Snippet::new("1").file("up/secret", "new"));
        assert!(matches!(refused, Err(Error::Path { .. })), "{refused:?}");
        assert_eq!(host.read("secret"), "the secret");
    }

    fn nothing_leads_out_while_the_folder_changes(level) {
        let host = Host::new();
        fs::create_dir(host.path("work/real")).unwrap();
        host.write("work/real/secret", "harmless");
        symlink(host.0.path(), host.path("work/link")).unwrap();
        let code = "
seen = set()
for _ in range(400):
    try:
        with open('swapped/secret', 'r+b', buffering=0) as file: seen.add(file.read(20)); file.seek(0); file.write(b'harmless')
    except OSError: pass
seen <= {b'harmless'}";
        let (sandbox, is_done) = (host.serve(level.script()), AtomicBool::new(false));
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                for name in ["work/real", "work/link"].iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
                    fs::rename(host.path(name), host.path("work/swapped")).unwrap();
                    std::thread::sleep(std::time::Duration::from_micros(50));
                    fs::rename(host.path("work/swapped"), host.path(name)).unwrap();
                }
            });
            let outcome = sandbox.run(code);
            is_done.store(true, Ordering::Relaxed);
            outcome
        });
        assert_eq!((&*repr(outcome), &*host.read("secret")), ("True", "the secret"));
    }

    fn writes_are_bounded_in_bytes_and_in_files(level) {
        let host = Host::new();
        let sandbox = host.serve(level.script().max_written(1000));
        let write = |code: &str| sandbox.run(format!("file = open('f', 'wb', buffering=0)\n{code}")).unwrap();
        assert_eq!(write("file.write(bytes(600)); file.truncate(1000)").status(), Status::Ok);
        for code in [
            "try: file.write(bytes(1001))\nexcept BaseException: pass",
            "while True: file.write(bytes(100)); file.seek(0)",
            "file.seek(10**12); file.write(b'x')",
            "file.truncate(10**12)",
        ] {
            let outcome = write(code);
            assert_eq!(outcome.limit(), Some(Limit::MaxWritten), "{code}: {outcome:?}");
            assert_eq!(outcome.summary(), "Error: the snippet wrote more than its max_written of 1KB");
            assert!(fs::metadata(host.path("work/f")).unwrap().len() <= 1000);
        }
        let sandbox = host.serve(level.script());
        let outcome = sandbox.run("import os\nfor n in range(10_001): os.mkdir(f'/sandbox/{n}')").unwrap();
        assert_contains(outcome.summary(), "made more than the 10000 files");
        assert_eq!(fs::read_dir(host.path("work")).unwrap().count(), 10_001);
    }

    fn names_folders_and_links_count_as_written(level) {
        // With 1,024 bytes: 32 names are free, a name then takes 256, and a folder 4,096.
        for (statement, most) in [
            ("open(f'{n}', 'w').close()", 36),
            ("os.link('old', f'{n}')", 36),
            ("os.mkdir(f'{n}')", 32),
            ("os.rename(*['old', 'new'][::(-1) ** n])", 36),
            ("os.symlink('x' * 500, f'{n}')", 2),
            ("os.symlink('x' * 500, 'link'); os.remove('link')", 2),
        ] {
            for (count, limit) in [(most, None), (most + 1, Some(Limit::MaxWritten))] {
                let host = Host::new();
                host.write("work/old", "");
                let sandbox = host.serve(level.script().max_written(1024));
                let outcome = sandbox.run(format!("import os\nfor n in range({count}): {statement}")).unwrap();
                assert_eq!((outcome.limit(), outcome.error()), (limit, None), "{count} of {statement}");
                assert!(fs::read_dir(host.path("work")).unwrap().count() <= most + 1);
            }
        }
    }

    fn no_link_is_moved_or_made_so_that_it_leads_out(level) {
        let host = Host::new();
        for folder in ["a/b", "sub", "open/inner", "modules/bin", "plain"] {
            fs::create_dir_all(host.path("work").join(folder)).unwrap();
        }
        host.write("work/secret", "inside");
        host.write("work/modules/tool", "tool");
        for (link, target) in [
            ("a/b/link", "../../secret"),
            ("a/b/top", "../.."),
            ("detour", "sub/../secret"),
            ("here", "."),
            ("open/inner/out", "../../.."),
            ("absolute", host.0.path().to_str().unwrap()),
            ("modules/bin/tool", "../tool"),
        ] {
            symlink(target, host.path("work").join(link)).unwrap();
        }
        let mut session = host.serve(level.script()).session();
        repr(session.run(ERROR));
        let mut error = |code: &str| repr(session.run(Snippet::new("error(code)").input("code", code)));
        for allowed in [
            "os.rename('modules', 'plain/modules'); os.symlink('plain/modules', 'current')",
            "os.symlink('secret', 'alias'); os.rename('alias', 'plain/alias'); os.link('plain/alias', 'twin')",
            "os.symlink('later/inner/out/secret', 'bait'); os.rmdir('sub')",
            "os.symlink('inner/out/secret', 'plain/bait')",
            "os.symlink('loop', 'loop'); os.symlink('loop', 'into_loop')",
        ] {
            assert_eq!(error(allowed), "None", "{allowed}");
        }
        for refused in [
            "os.link('a/b/link', 'a/report')",
            "os.rename('a/b/link', 'a/report')",
            "os.replace('a/b/link', 'twin')",
            "os.rename('a/b', 'b')",
            "os.rename('a', 'plain/a')",
            "os.rename('plain/modules/bin', 'bin')",
            "os.rename('a/b/link', 'here/here/report')",
            "os.rename('absolute', 'report')",
            // In place of the folder `sub`, each of these would take `detour` out.
            "os.symlink('.', 'sub')",
            "os.symlink('./', 'sub')",
            "os.symlink('here', 'sub')",
            "os.symlink('a/b/top', 'sub')",
            "os.rename('here', 'sub')",
            // Through a link of the host's that leads out, now or by way of `bait`.
            "os.symlink('absolute/secret', 'report')",
            "os.symlink('open/inner/out/secret', 'report')",
            "os.symlink('open', 'later')",
            "os.rename('open', 'later')",
            "os.rename('plain/bait', 'open/bait')",
            "os.link('plain/bait', 'open/bait')",
        ] {
            assert_eq!(error(refused), "'EPERM'", "{refused}");
        }
        assert_eq!(host.read("work/current/bin/tool"), "tool");
        assert_eq!((&*host.read("work/twin"), &*host.read("work/a/b/link")), ("inside", "inside"));
    }

    fn a_list_of_files_is_bounded_by_max_memory(level) {
        let host = Host::new();
        host.write("data/first", "");
        for number in 0..15_000 {
            fs::hard_link(host.path("data/first"), host.path(&format!("data/{number:0250}"))).unwrap();
        }
        let sandbox = host.serve(level.script().max_memory(4 << 20));
        let deep = "deep = '/'.join(['x' * 250] * 15); os.makedirs(deep, exist_ok=True)";
        for (code, cause) in [
            ("os.listdir('/mnt/data')", "the list of a folder"),
            ("os.chdir(deep)\nfor n in range(1200): open(f'{n}', 'w').close()", "the list of the files"),
            ("os.mkdir('d')\nfor n in range(1200): open(f'd/{n}', 'w').close()\nos.rename('d', deep + '/d')", "the list of the files"),
        ] {
            let outcome = sandbox.run(format!("import os\n{deep}\n{code}")).unwrap();
            assert_eq!(outcome.limit(), Some(Limit::MaxMemory), "{code}");
            assert_contains(outcome.summary(), cause);
            assert!(outcome.files().iter().map(|it| it.path().len()).sum::<usize>() <= 4 << 20);
        }
    }

    fn a_file_in_nested_renamed_folders_counts_once_toward_max_memory(level) {
        let host = Host::new();
        // Listed once, the paths take about 1 MB. Listed for each folder, they would take 14.
        let code = "
import os
os.mkdir('d')
for n in range(300): open(f'd/{n}', 'w').close()
name = 'x' * 250
os.rename('d', name)
for _ in range(13): os.mkdir('d'); os.rename(name, 'd/' + name); os.rename('d', name)
for depth in range(13):
    path = '/'.join([name] * (depth + 2))
    os.rename(path, path + 'y'); os.rename(path + 'y', path)";
        let outcome = host.serve(level.script().max_memory(8 << 20)).run(code).unwrap();
        assert_eq!((outcome.status(), outcome.files().len()), (Status::Ok, 300), "{}", outcome.summary());
    }

    fn tasks_that_share_a_workspace_can_bring_files_of_one_name(level) {
        let host = Host::new();
        let tasks = (0..200).map(|_| Snippet::new("1").file("in/data", "text"));
        let results = host.serve(level.script()).run_many(tasks, 4.try_into().unwrap());
        assert_eq!(results.filter(|it| it.as_ref().unwrap().passed).count(), 200);
    }

    fn a_stopped_run_leaves_other_files_alone_and_lists_its_own(level) {
        let host = Host::new();
        host.write("work/precious", "as it was");
        let code = "
import os
reading = open('precious', 'r')
with open('begun', 'w') as file: file.write('half')
try:
    print()
    while True: pass
finally: os.remove('precious')";
        let cancel = CancelHandle::new();
        let snippet = Snippet::new(code).cancel_handle(cancel.clone()).on_output(|_, _| cancel.cancel());
        let outcome = host.serve(level.script()).run(snippet).unwrap();
        assert_eq!((outcome.status(), listed(&outcome)), (Status::Cancelled, vec![("begun", 4)]));
        assert_eq!(host.read("work/precious"), "as it was");
    }

    fn a_file_larger_than_max_memory_is_read_line_by_line(level) {
        let host = Host::new();
        host.write("data/large", &format!("{}\n", "x".repeat(9_999)).repeat(4_000));
        let sandbox = host.serve(level.script().max_memory(24 << 20));
        assert_eq!(repr(sandbox.run("sum(map(len, open('/mnt/data/large')))")), "40000000");
        let outcome = sandbox.run("len(open('/mnt/data/large').read())").unwrap();
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory));
    }
}

#[test]
fn a_workspace_that_has_gone_is_no_fault_of_a_file_s_path() {
    let host = Host::new();
    let sandbox = host.serve(Sandbox::builder());
    fs::remove_dir(host.path("work")).unwrap();
    for path in ["file", "folder/file"] {
        let refused = sandbox.run(Snippet::new("1").file(path, ""));
        assert!(matches!(refused, Err(Error::Io { .. })), "{refused:?}");
    }
}

#[test]
fn a_missing_file_is_an_error_of_the_workspace() {
    let host = Host::new();
    let sandbox = host.serve(Sandbox::builder());
    let error = Error::from(sandbox.workspace().unwrap().read("absent").unwrap_err());
    assert!(matches!(error, Error::Workspace(_)), "{error:?}");
    assert_contains(&error.to_string(), r#"cannot read "absent": No such file"#);
}

#[test]
fn the_start_of_a_workspace_s_file_can_be_read_alone() {
    let host = Host::new();
    host.write("work/file", "abcdef");
    let sandbox = host.serve(Sandbox::builder());
    let read = |size| {
        sandbox
            .workspace()
            .unwrap()
            .read_up_to("file", size)
            .unwrap()
    };
    assert_eq!((&*read(2), &*read(u64::MAX)), (&b"ab"[..], &b"abcdef"[..]));
}

#[test]
fn a_folder_or_a_mount_point_that_cannot_be_used_fails_the_build() {
    let host = Host::new();
    let mount = |folder: &Path, at| {
        Sandbox::builder()
            .mount(host.path("data"), "/a/b")
            .mount(folder, at)
            .build()
    };
    for at in [
        "data",
        "",
        "/",
        "/tmp",
        "/sandbox",
        "/sandbox/in",
        "/dev/x",
        "/x/../y",
        "/a",
        "/a/b",
        "/a/b/c",
    ] {
        assert!(
            matches!(mount(&host.path("data"), at), Err(Error::Path { .. })),
            "{at}"
        );
    }
    assert!(mount(&host.path("data"), "/a/bc").is_ok());
    for folder in [host.path("missing"), host.path("secret")] {
        assert!(matches!(mount(&folder, "/data"), Err(Error::Folder { .. })));
        assert!(matches!(
            Sandbox::builder().workspace(folder).build(),
            Err(Error::Folder { .. })
        ));
    }
}

//! The folder at `/sandbox`, and what a snippet may leave in it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use snipbox::{EntryKind, Error, Sandbox, Snippet, Workspace};
use tempfile::TempDir;

use super::harness::{builder, options_or_skip, printed, unrestricted};
use super::mock::Mock;

fn listing(workspace: &Workspace) -> Vec<String> {
    let entries = workspace.list().unwrap().into_iter();
    entries
        .map(|it| format!("{} {:?} {}", it.path.display(), it.kind, it.size))
        .collect()
}

#[test]
fn files_go_in_last_between_runs_and_come_back() {
    let sandbox = unrestricted(options_or_skip!());
    let workspace = sandbox.workspace().unwrap();
    workspace.write("data/in.txt", "one").unwrap();
    printed(
        sandbox
            .run("open('data/in.txt', 'a').write(' two'); open('data/out', 'wb').write(b'\\xff')"),
    );
    assert_eq!(
        printed(sandbox.run("print(open('/sandbox/data/in.txt').read())")),
        "one two\n"
    );
    assert_eq!(
        listing(workspace),
        ["data Folder 0", "data/in.txt File 7", "data/out File 1"]
    );
    assert_eq!(workspace.read("./data/out").unwrap(), [0xff]);
    assert!(workspace.read_to_string("data/out").is_err());
    assert_eq!(
        workspace.list_folder("data").unwrap(),
        workspace.list().unwrap()[1..]
    );
    workspace.remove("data").unwrap();
    assert_eq!(workspace.list().unwrap(), []);
}

#[test]
fn a_workspace_that_is_no_folder_fails_the_build_as_at_the_other_levels() {
    let mock = Mock::alone("");
    for folder in [mock.file("absent"), mock.program()] {
        let built = builder(mock.options()).workspace(folder).build();
        assert!(matches!(built, Err(Error::Folder { .. })), "{built:?}");
    }
}

#[test]
fn cleanup_and_drop_delete_a_temporary_workspace() {
    let mock = Mock::alone("");
    let [cleaned, dropped] = [(); 2].map(|()| unrestricted(mock.options()));
    let folders = [&cleaned, &dropped].map(|sandbox| {
        let workspace = sandbox.workspace().unwrap();
        workspace.write("a/b", "").unwrap();
        workspace.path().parent().unwrap().to_owned()
    });
    assert_eq!(folders[0].metadata().unwrap().mode() & 0o777, 0o700);
    cleaned.cleanup().unwrap();
    cleaned.cleanup().unwrap();
    drop(dropped);
    assert!(!folders[0].exists() && !folders[1].exists());
    assert!(
        cleaned
            .run("pass")
            .unwrap_err()
            .to_string()
            .contains("cleaned up")
    );
}

#[test]
fn cleanup_reports_failure_and_can_be_tried_again() {
    let mock = Mock::alone("");
    let sandbox = unrestricted(mock.options());
    let obstacle = sandbox
        .workspace()
        .unwrap()
        .path()
        .with_file_name("not ours");
    fs::write(&obstacle, "").unwrap();
    let message = sandbox.cleanup().unwrap_err().to_string();
    assert!(
        message.starts_with("cannot delete the workspace"),
        "{message}"
    );
    fs::remove_file(obstacle).unwrap();
    sandbox.cleanup().unwrap();
}

#[test]
fn a_supplied_folder_is_neither_written_to_nor_deleted() {
    let options = options_or_skip!();
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("a,readonly \"b\": é");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("helper.py"), "answer = 42").unwrap();
    // The supervisor imports modules of these names, and must not get these files.
    for name in ["json.py", "select.py", "sitecustomize.py"] {
        fs::write(folder.join(name), "raise SystemExit('imported')").unwrap();
    }
    let before = folder.metadata().unwrap();
    let sandbox = builder(options).workspace(&folder).build().unwrap();
    let code =
        "import helper, os; print(helper.answer, __name__, os.getuid(), os.access('.', os.W_OK))";
    assert_eq!(
        printed(sandbox.run(code)),
        format!("42 __main__ {} True\n", before.uid())
    );
    sandbox.cleanup().unwrap();
    drop(sandbox);
    assert_eq!(
        folder.metadata().unwrap().modified().unwrap(),
        before.modified().unwrap()
    );
    assert_eq!(folder.read_dir().unwrap().count(), 4);
}

#[test]
fn links_are_never_followed_and_pipes_never_opened() {
    let sandbox = unrestricted(options_or_skip!());
    let workspace = sandbox.workspace().unwrap();
    let outside = TempDir::new().unwrap();
    fs::write(outside.path().join("secret"), "secret").unwrap();
    let code = format!(
        "import os; os.symlink({0:?}, 'folder'); os.symlink({0:?} + '/secret', 'file'); os.mkfifo('pipe')",
        outside.path()
    );
    printed(sandbox.run(code));
    assert_eq!(
        listing(workspace),
        ["file Link 0", "folder Link 0", "pipe Special 0"]
    );
    for (refused, reason) in [
        (workspace.read("file").map(drop), "never followed"),
        (workspace.read("folder/secret").map(drop), "never followed"),
        (workspace.list_folder("folder").map(drop), "never followed"),
        (workspace.write("folder/new", ""), "never followed"),
        (workspace.remove("folder/secret"), "never followed"),
        (workspace.read("pipe").map(drop), "never opened"),
        (workspace.read("pipe/x").map(drop), "never opened"),
        (
            workspace.read(outside.path().join("secret")).map(drop),
            "relative path",
        ),
        (workspace.write("../new", ""), "relative path"),
        (workspace.remove(""), "relative path"),
    ] {
        let message = refused.unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
    workspace.write("file", "new").unwrap();
    workspace.write("pipe", "new").unwrap();
    assert_eq!(
        listing(workspace),
        ["file File 3", "folder Link 0", "pipe File 3"]
    );
    sandbox.cleanup().unwrap();
    assert_eq!(outside.path().read_dir().unwrap().count(), 1);
    assert_eq!(fs::read(outside.path().join("secret")).unwrap(), b"secret");
}

#[test]
fn a_deep_tree_and_a_locked_workspace_stop_nothing() {
    let sandbox = unrestricted(options_or_skip!());
    let workspace = sandbox.workspace().unwrap();
    let code = "
import os
os.mkdir('d')
for _ in range(5000):
    os.mkdir('new'); os.rename('d', 'new/d'); os.rename('new', 'd')
os.chmod('/sandbox', 0)";
    printed(sandbox.run(code));
    assert_eq!(
        printed(sandbox.run("import os; print(os.listdir())")),
        "['d']\n"
    );
    let entries = workspace.list().unwrap();
    assert_eq!(entries.len(), 64);
    assert_eq!(workspace.list_folder(&entries[63].path).unwrap().len(), 64);
    sandbox.cleanup().unwrap();
    assert!(!workspace.path().exists());
}

/// Permissions do not bind root, so this makes the calling thread another user's.
fn stop_being_root() {
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        let user = rustix::process::Uid::from_raw(4321);
        rustix::thread::set_thread_res_uid(user, user, user).unwrap();
    }
}

#[test]
fn outside_docker_an_input_file_unlocks_no_folder() {
    let caller = std::thread::spawn(|| {
        stop_being_root();
        for (locked, mode, input) in [
            ("", 0o555, "new/in"),
            ("a", 0o555, "a/in"),
            ("a", 0o600, "a/b/in"),
        ] {
            let folder = TempDir::new().unwrap();
            fs::create_dir_all(folder.path().join("a/b")).unwrap();
            let sandbox = Sandbox::builder().workspace(folder.path()).build().unwrap();
            let locked = folder.path().join(locked);
            fs::set_permissions(&locked, fs::Permissions::from_mode(mode)).unwrap();
            let refused = sandbox.run(Snippet::new("").file(input, ""));
            assert!(matches!(refused, Err(Error::Path { .. })), "{refused:?}");
            assert_eq!(fs::metadata(&locked).unwrap().mode() & 0o777, mode);
            fs::set_permissions(&locked, fs::Permissions::from_mode(0o700)).unwrap();
        }
    });
    caller.join().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_takes_a_new_folder_s_place_is_not_given_away() {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    let folder = TempDir::new().unwrap();
    let (secret, made) = (folder.path().join("secret"), folder.path().join("made"));
    let held = fs::File::create(&secret).unwrap();
    let owner = held.metadata().unwrap().uid();
    // Only root gives files away, and only root can do this.
    let _ = std::os::unix::fs::chown(folder.path(), Some(4321), None);
    let sandbox = Sandbox::builder().workspace(folder.path()).build().unwrap();
    let swap = || renameat_with(CWD, &secret, CWD, &made, RenameFlags::EXCHANGE);
    for _ in 0..2000 {
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| sandbox.workspace().unwrap().write("made/x", ""));
            while !writer.is_finished() {
                if swap().is_ok() {
                    swap().unwrap();
                }
            }
        });
        let _ = fs::remove_dir_all(&made);
        assert_eq!(held.metadata().unwrap().uid(), owner);
    }
}

#[test]
fn locked_permissions_are_undone_for_a_caller_who_is_not_root() {
    fn lock(path: &Path) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o000)).unwrap();
    }

    let caller = std::thread::spawn(|| {
        stop_being_root();
        let mock = Mock::alone("");
        let sandbox = unrestricted(mock.options());
        let workspace = sandbox.workspace().unwrap();
        let outside = mock.file("outside");
        fs::write(&outside, "").unwrap();
        lock(&outside);
        for top in ["read", "written", "removed", "left"] {
            workspace.write(format!("{top}/a/b/file"), "text").unwrap();
            let file = workspace.path().join(top).join("a/b/file");
            symlink(&outside, file.with_file_name("link")).unwrap();
            file.ancestors().take(5).for_each(lock);
        }
        assert_eq!(workspace.read_to_string("read/a/b/file").unwrap(), "text");
        assert!(workspace.read("read/a/b/link").is_err());
        workspace.write("written/a/b/new", "").unwrap();
        workspace.remove("removed").unwrap();
        let listed = workspace.list_folder("written").unwrap();
        assert_eq!(
            listed
                .iter()
                .filter(|it| it.kind == EntryKind::File)
                .count(),
            2
        );
        lock(workspace.path());
        sandbox.cleanup().unwrap();
        assert!(!workspace.path().exists());
        assert_eq!(outside.metadata().unwrap().mode() & 0o777, 0);
    });
    caller.join().unwrap();
}

#[test]
fn parallel_runs_share_the_workspace() {
    let sandbox = unrestricted(options_or_skip!());
    std::thread::scope(|scope| {
        for number in 0..4 {
            let sandbox = &sandbox;
            // Each waits for the others, so all four must be running at once.
            let code = format!(
                "import os, time\nopen('{number}', 'w')\n\
                 while len(os.listdir()) < 4: time.sleep(0.05)\nprint({number})"
            );
            scope.spawn(move || assert_eq!(printed(sandbox.run(code)), format!("{number}\n")));
        }
    });
}

//! Each reason why no container starts has its own message.

use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use snipbox::{CancelHandle, DockerError, DockerOptions, Error, Snippet, Status};

use super::harness::{builder, docker, eventually, options_or_skip, printed, unrestricted};
use super::mock::Mock;

/// Checks the variant of the error that stops a run, and that its message names the fix.
macro_rules! assert_fails {
    ($options:expr, $variant:ident, $fix:expr) => {
        let result = builder($options)
            .build()
            .and_then(|sandbox| sandbox.run("pass"));
        let Err(Error::Docker(error @ DockerError::$variant { .. })) = result else {
            panic!("not {}: {result:?}", stringify!($variant));
        };
        assert!(error.to_string().contains($fix), "{error}");
    };
}

fn failing(command: &str, complaint: &str) -> Mock {
    Mock::alone(&format!(
        "[ \"$1\" = {command} ] && echo '{complaint}' >&2 && exit 1"
    ))
}

#[test]
fn not_installed() {
    let absent = Mock::alone("").file("absent");
    assert_fails!(
        DockerOptions::new().program(absent),
        NotInstalled,
        "Install Docker"
    );
}

#[test]
fn not_running() {
    let complaint = "Cannot connect to the Docker daemon. Is the docker daemon running?";
    for command in ["info", "image", "run"] {
        let mock = failing(command, complaint);
        assert_fails!(mock.options(), NotRunning, "systemctl start docker");
        assert_eq!(mock.calls("pull"), 0);
    }
    let quiet = Mock::alone(&format!(
        r#"echo '{{"ServerErrors": ["{complaint}"]}}'; exit"#
    ));
    assert_fails!(quiet.options(), NotRunning, complaint);
}

#[test]
fn the_real_client_without_an_engine_is_not_running() {
    let options = options_or_skip!();
    let mock = Mock::before_engine(r#"export DOCKER_HOST="unix://$here/absent.sock""#);
    assert_fails!(options.program(mock.program()), NotRunning, "absent.sock");
}

#[test]
fn no_permission() {
    let complaint = "permission denied while trying to connect to the Docker daemon socket";
    let mock = failing("info", complaint);
    assert_fails!(mock.options(), NoPermission, "`docker` group");
}

#[test]
fn image_missing() {
    let mock = Mock::alone(
        r#"[ "$1" = image ] && exit 1
        [ "$1" = pull ] && printf 'pull access \033[31mdenied' >&2 && exit 1"#,
    );
    assert_fails!(
        mock.options().pull(false),
        ImageMissing,
        "`docker pull python:3.14-slim`"
    );
    assert_eq!(mock.calls("pull"), 0);
    assert_fails!(mock.options(), ImageMissing, "pull access [31mdenied");
    assert_eq!((mock.calls("pull"), mock.calls("run")), (1, 0));
}

#[test]
fn a_pull_shows_progress_happens_once_and_is_outside_the_snippets_time() {
    let options = options_or_skip!();
    let mock = Mock::before_engine(
        r#"[ "$1" = image ] && exit 1
        [ "$1" = pull ] && echo 'layer: Downloading' && sleep 6 && echo Done && exit"#,
    );
    let lines = Arc::new(Mutex::new(Vec::new()));
    let seen = lines.clone();
    let options = options.program(mock.program()).pull(true);
    let options = options.on_pull(move |line| seen.lock().unwrap().push(line.to_owned()));
    let timeout = std::time::Duration::from_secs(5);
    let sandbox = builder(options).timeout(timeout).build().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(printed(sandbox.run("print(1)")), "1\n"));
        }
    });
    let first = format!("Pulling {}", super::image());
    assert_eq!(
        *lines.lock().unwrap(),
        [&first, "layer: Downloading", "Done"]
    );
}

#[test]
fn a_pull_or_a_start_that_hangs_can_be_cancelled() {
    let hang = r#"while [ -d "$here" ]; do sleep 0.1; done; exit 1"#;
    let pull = format!(r#"[ "$1" = image ] && exit 1; if [ "$1" = pull ]; then {hang}; fi"#);
    let run = format!(r#"if [ "$1" = run ]; then {hang}; fi"#);
    for (command, script) in [("pull", pull), ("run", run)] {
        let mock = Mock::alone(&script);
        let sandbox = unrestricted(mock.options());
        let cancel = CancelHandle::new();
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                eventually("the call began", || mock.calls(command) == 1);
                cancel.cancel();
            });
            sandbox.run(Snippet::new("pass").cancel_handle(cancel.clone()))
        });
        assert_eq!(outcome.unwrap().status(), Status::Cancelled);
        assert_eq!(mock.calls("rm"), usize::from(command == "run"));
    }
}

#[test]
fn image_without_python() {
    struct EmptyImage(String);
    impl Drop for EmptyImage {
        fn drop(&mut self) {
            let mut remove = Command::new("docker");
            let _ = remove.args(["rmi", &self.0]).stdout(Stdio::null()).status();
        }
    }

    let options = options_or_skip!();
    let empty_tar = tempfile::NamedTempFile::new().unwrap();
    empty_tar.as_file().set_len(1024).unwrap();
    let image = EmptyImage(format!("snipbox-test-empty:{}", std::process::id()));
    docker(&["import", empty_tar.path().to_str().unwrap(), &image.0]);
    assert_fails!(options.image(&image.0), NoPython, "CPython 3.9 or later");
    let made_from_it = format!("ancestor={}", image.0);
    eventually("none is left", || {
        super::harness::containers(&made_from_it).is_empty()
    });
}

#[test]
fn a_python_that_is_too_old_or_prints_something_else() {
    for (script, detail) in [
        ("echo 'it has cpython 3.8.1' >&2; exit 86", "cpython 3.8.1"),
        ("echo 'Welcome!'; exit", "printed something else"),
    ] {
        let mock = Mock::alone(&format!(r#"if [ "$1" = run ]; then {script}; fi"#));
        assert_fails!(mock.options(), NoPython, detail);
    }
}

#[test]
fn a_daemon_that_cannot_see_the_workspace() {
    let options = options_or_skip!();
    let mock = Mock::replacing(
        "--mount=*",
        r#""--mount=type=bind,source=$here/there,target=/sandbox""#,
    );
    let options = options.program(mock.program());
    assert_fails!(
        options.clone(),
        WorkspaceInvisible,
        "bind source path does not exist"
    );
    // A daemon on another machine may have a folder of its own at the same path.
    std::fs::create_dir(mock.file("there")).unwrap();
    let long_ago = std::time::UNIX_EPOCH;
    std::fs::File::open(mock.file("there"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    assert_fails!(options, WorkspaceInvisible, "another folder");
}

#[test]
fn an_unknown_runtime_is_never_replaced_by_the_default() {
    assert_fails!(
        options_or_skip!().runtime("absent-runtime"),
        Start,
        "absent-runtime"
    );
}

#[test]
fn a_rootless_engine_runs_as_its_root_who_is_the_caller() {
    let mock = Mock::alone(
        r#"[ "$1" = info ] && echo '{"SecurityOptions": ["name=rootless"]}' && exit
        [ "$1" = run ] && printf '%s\n' "$@" | grep -e ^--user >&2 && exit 125"#,
    );
    assert_fails!(mock.options(), Start, "--user=0:0");
}

#[test]
fn settings_that_would_read_as_a_flag_or_as_no_limit_are_refused() {
    let mock = Mock::alone("");
    let with = |change: fn(DockerOptions) -> DockerOptions| builder(change(mock.options()));
    for (builder, cause) in [
        (with(|it| it.image("--privileged")), "::image must be"),
        (with(|it| it.image("")), "::image must be"),
        (with(|it| it.python("")), "::python must be"),
        (with(|it| it.runtime("a b")), "::runtime must be"),
        (with(|it| it.cpus(0.0)), "::cpus must be"),
        (with(|it| it.cpus(f64::NAN)), "::cpus must be"),
        (with(|it| it.max_processes(0)), "::max_processes must be"),
        (with(|it| it).max_memory(8 << 20), "at least 16MiB"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(matches!(error, Error::Setting(_)), "{error:?}");
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(mock.calls("info"), 0);
}

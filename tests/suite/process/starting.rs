//! Each way in which a worker fails to start has its own error.

use snipbox::{Error, ProcessError, ProcessOptions, SandboxBuilder};

use super::rig::{Rig, refusing};
use crate::support::assert_contains;

#[track_caller]
fn refusal(builder: SandboxBuilder) -> ProcessError {
    match builder.build() {
        Err(Error::Process(error)) => error,
        Err(other) => panic!("{other}"),
        Ok(_) => panic!("it was built"),
    }
}

#[test]
fn forgetting_the_worker_names_both_fixes() {
    let error = refusal(Rig::new().builder().process(ProcessOptions::new())).to_string();
    assert!(error.contains("serve_if_worker()"), "{error}");
    assert!(error.contains("ProcessOptions::worker"), "{error}");
}

#[test]
fn a_missing_program_is_named() {
    let rig = Rig::new();
    let options = ProcessOptions::new().worker(rig.program().with_file_name("absent"));
    let error = refusal(rig.builder().process(options));
    assert!(matches!(error, ProcessError::Spawn { .. }), "{error}");
    assert!(error.to_string().contains("/absent"), "{error}");
}

#[test]
fn a_program_that_is_no_worker_is_refused_and_reaped() {
    for (body, reason) in [
        ("exit 7", "it exited with code 7"),
        (
            "echo usage: something else >&0; exec /bin/sleep 600",
            "its answer was not a worker's",
        ),
    ] {
        let rig = Rig::running(body);
        let error = refusal(rig.builder());
        assert!(matches!(error, ProcessError::NotAWorker { .. }), "{error}");
        assert!(error.to_string().contains(reason), "{error}");
        assert_eq!((rig.templates().len(), rig.processes().len()), (1, 0));
    }
}

/// The error for a worker program that answers its setup with `hello`.
fn refusal_of_hello(hello: &str) -> ProcessError {
    let size = |size: usize| format!(r"\{size:o}\0\0\0\0\0\0\0");
    let (frame, text) = (size(hello.len() + 9), size(hello.len()));
    refusal(Rig::running(&format!("printf '{frame}h{text}%s' '{hello}' >&0")).builder())
}

#[test]
fn a_worker_of_another_version_is_refused() {
    match refusal_of_hello("0.0.1 protocol 1") {
        ProcessError::VersionMismatch {
            found, expected, ..
        } => assert_eq!((&*found, &*expected), ("0.0.1", env!("CARGO_PKG_VERSION"))),
        other => panic!("{other}"),
    }
}

#[test]
fn a_worker_of_another_protocol_or_of_none_is_refused() {
    let version = env!("CARGO_PKG_VERSION");
    let error = refusal_of_hello(&format!("{version} protocol 999"));
    assert!(
        matches!(error, ProcessError::ProtocolMismatch { found: 999, .. }),
        "{error}"
    );
    let error = refusal_of_hello(version);
    assert!(matches!(error, ProcessError::NotAWorker { .. }), "{error}");
}

#[test]
fn a_wrapper_that_stays_between_us_and_the_worker_is_refused() {
    let rig = Rig::running(r#""$snipbox" "$@"; exit"#);
    let error = refusal(rig.builder()).to_string();
    assert!(error.contains("must `exec` it"), "{error}");
}

#[test]
fn without_seccomp_the_caller_is_told_and_may_choose() {
    refusing(libc::SYS_seccomp, None, || {
        let rig = Rig::new();
        let error = refusal(rig.builder());
        assert!(matches!(error, ProcessError::NoSeccomp { .. }), "{error}");
        assert!(error.to_string().contains("without_seccomp"), "{error}");

        let builder = rig.builder().process(rig.options().without_seccomp());
        let outcome = builder.build().unwrap().run("print(6 * 7)").unwrap();
        assert_eq!(outcome.stdout(), "42\n");
    });
}

#[test]
fn a_step_that_the_system_refuses_is_named() {
    let limit = |resource| Some((1, resource as u64));
    for (call, argument, step) in [
        (libc::SYS_socketpair, None, "make the control socket"),
        (libc::SYS_chdir, None, "chdir"),
        (
            libc::SYS_prctl,
            Some((0, libc::PR_SET_DUMPABLE as u64)),
            "PR_SET_DUMPABLE",
        ),
        (
            libc::SYS_prctl,
            Some((0, libc::PR_SET_NO_NEW_PRIVS as u64)),
            "PR_SET_NO_NEW_PRIVS",
        ),
        (libc::SYS_prlimit64, limit(libc::RLIMIT_CORE), "RLIMIT_CORE"),
        (
            libc::SYS_prlimit64,
            limit(libc::RLIMIT_NPROC),
            "RLIMIT_NPROC",
        ),
        (libc::SYS_sendmsg, None, "request a fork"),
        (libc::SYS_dup3, Some((1, 3)), "dup3"),
    ] {
        let rig = Rig::new();
        let builder = rig.builder().process(rig.options().warm(false));
        let error = refusing(call, argument, || refusal(builder)).to_string();
        assert_contains(&error, step);
        assert_contains(&error, "let this program make that call");
    }
}

#[test]
fn it_starts_where_the_calls_that_it_can_do_without_are_refused() {
    for option in [libc::PR_SET_PDEATHSIG, libc::PR_SET_NAME] {
        let rig = Rig::new();
        refusing(libc::SYS_prctl, Some((0, option as u64)), || {
            let sandbox = rig.builder().build().unwrap();
            assert_eq!(sandbox.run("print(1)").unwrap().stdout(), "1\n");
            rig.kill_template();
            assert_eq!(sandbox.run("print(2)").unwrap().stdout(), "2\n");
        });
        assert_eq!(rig.processes().len(), 0);
    }
}

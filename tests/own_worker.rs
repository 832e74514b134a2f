//! A program that is its own worker, and does not install `snipbox::Allocator`.
//!
//! That takes a `main` and an allocator of its own, so it cannot be part of the suite. A link to
//! this program under another name changes how it behaves as a worker.

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    linux::main()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::PathBuf;
    use std::process::{ExitCode, exit};
    use std::time::Duration;
    use std::{env, fs};

    use libtest_mimic::{Arguments, Trial};
    use snipbox::{Allowlist, Error, Isolation, Limit, ProcessError, ProcessOptions};
    use snipbox::{Sandbox, SandboxBuilder, Snippet, Status};

    pub fn main() -> ExitCode {
        let started_as = started_as().unwrap_or_default();
        if started_as.ends_with("forgetful") {
            // The usual mistake: this `main` goes on to build a sandbox, as its caller's did.
            let options = ProcessOptions::new().worker(&started_as);
            let refused = matches!(
                builder().process(options).build(),
                Err(Error::Process(ProcessError::NoWorker))
            );
            exit(if refused { 42 } else { 1 });
        }
        snipbox::serve_if_worker();

        let tests: [(&str, fn()); 3] = [
            ("memory_is_a_hard_cap", memory_is_a_hard_cap),
            ("a_mistake_is_no_fork_loop", a_mistake_is_no_fork_loop),
            ("nothing_is_left_behind", nothing_is_left_behind),
        ];
        let trial = |(name, test): (&str, fn())| {
            Trial::test(name, move || {
                test();
                Ok(())
            })
        };
        let mut arguments = Arguments::from_args();
        // One test counts this process's descriptors and children.
        arguments.test_threads = Some(1);
        libtest_mimic::run(&arguments, tests.map(trial).into()).exit_code()
    }

    fn started_as() -> Option<PathBuf> {
        Some(rustix::param::linux_execfn().to_str().ok()?.into())
    }

    fn builder() -> SandboxBuilder {
        Sandbox::builder()
            .allowlist(Allowlist::preset("standard").unwrap())
            .isolation(Isolation::Process)
            .timeout(Duration::from_secs(60))
    }

    fn memory_is_a_hard_cap() {
        let sandbox = builder().max_memory(32 << 20).build().unwrap();
        assert_eq!(sandbox.unenforced_limits().len(), 0);
        let code = "x = []\nwhile True:\n x.append(bytearray(1 << 20))\n print(len(x))";
        let outcome = sandbox.run(code).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory), "{outcome:?}");
        let mebibytes = outcome.stdout().lines().count();
        assert!((28..=34).contains(&mebibytes), "{mebibytes}");

        let mut session = sandbox.session();
        let mut half = sandbox.limits();
        half.max_memory /= 2;
        session.run(Snippet::new("1").limits(half)).unwrap();
        let outcome = session.run("len(bytearray(24 << 20))").unwrap();
        assert_eq!(outcome.status(), Status::Ok, "{outcome:?}");
        let outcome = session.run(Snippet::new(code).limits(half)).unwrap();
        assert_eq!(outcome.limit(), Some(Limit::MaxMemory), "{outcome:?}");
        assert!(
            (12..=18).contains(&outcome.stdout().lines().count()),
            "{outcome:?}"
        );

        for code in [
            "x = None\nwhile True: x = (x, 1.5)",
            "x = []\nwhile True: x.append('a' * 99999)",
            "x = {}\nwhile True: x[len(x)] = None",
        ] {
            let outcome = sandbox.run(format!("print('before')\n{code}")).unwrap();
            assert_eq!(outcome.limit(), Some(Limit::MaxMemory), "{outcome:?}");
            assert_eq!(outcome.stdout(), "before\n");
        }
        let outcome = sandbox.run("raise MemoryError").unwrap();
        assert_eq!(outcome.status(), Status::Error);
    }

    fn a_mistake_is_no_fork_loop() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("forgetful");
        std::os::unix::fs::symlink(env::current_exe().unwrap(), &link).unwrap();
        let built = builder()
            .process(ProcessOptions::new().worker(link))
            .build();
        let error = built.map(drop).unwrap_err().to_string();
        assert!(error.contains("exited with code 42"), "{error}");
        assert!(error.contains("serve_if_worker()"), "{error}");
    }

    fn nothing_is_left_behind() {
        let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
        let before = descriptors();
        for _ in 0..3 {
            let sandbox = builder().max_output(10).build().unwrap();
            for code in ["1", "1 / 0", "while True: print(1)"].repeat(10) {
                sandbox.run(code).unwrap();
                sandbox.session().run(code).unwrap();
            }
        }
        assert_eq!(descriptors(), before);
        let any_child = rustix::process::wait(rustix::process::WaitOptions::NOHANG);
        assert_eq!(any_child.map(drop), Err(rustix::io::Errno::CHILD));
    }
}

//! What a real worker has, by the kernel's account. The filter is tested beside its source.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::time::Duration;
use std::{fs, thread};

use snipbox::Allowlist;

use super::rig::Rig;

#[test]
fn a_worker_is_confined_before_it_runs_anything() {
    let rig = Rig::running(r#"export SECRET=hunter2; exec "$snipbox" "$@" 7< "$0""#);
    let builder = rig.builder().process(rig.options().warm(false));
    let _sandbox = builder.build().unwrap();
    let [worker] = rig.forks()[..] else {
        panic!("{:?}", rig.forks())
    };

    let words = |file| {
        let text = worker.read(file).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (status, limits) = (words("status"), words("limits"));
    for line in ["NoNewPrivs: 1 ", "Seccomp: 2 ", "Threads: 1 "] {
        assert!(status.contains(line), "{line} in {status}");
    }
    for resource in ["core file size", "file size", "processes"] {
        assert!(limits.contains(&format!("Max {resource} 0 0 ")), "{limits}");
    }
    assert!(limits.contains("Max open files 1 1 "), "{limits}");
    assert!(!limits.contains("Max address space unlimited"), "{limits}");

    let environment = match worker.read("environ") {
        Ok(environment) => environment,
        Err(error) => {
            // A worker cannot be dumped, which also hides the rest from all but root.
            assert_eq!(error.kind(), ErrorKind::PermissionDenied);
            return eprintln!("skipping a worker's environment and descriptors: not root");
        }
    };
    assert_eq!(environment.trim_matches('\0'), "");
    let kinds: Vec<_> = fs::read_dir(format!("/proc/{}/fd", worker.id))
        .unwrap()
        .map(|entry| fs::read_link(entry.unwrap().path()).unwrap())
        .map(|target| {
            target
                .to_str()
                .unwrap()
                .split(':')
                .next()
                .unwrap()
                .to_owned()
        })
        .collect();
    assert_eq!(kinds, ["socket", "/dev/null", "socket", "pipe"]);
}

#[test]
fn each_run_has_its_own_random_state_and_modules() {
    let allowlist = Allowlist::preset("standard").unwrap();
    let allowlist = allowlist.allow_modules(["random", "json"]).unwrap();
    let rig = Rig::new();
    for warm in [true, false] {
        let builder = rig.builder().process(rig.options().warm(warm));
        let sandbox = builder.allowlist(allowlist.clone()).build().unwrap();
        let draw = |_| {
            let code = "import random\nprint(random.getrandbits(64))\nrandom.seed(1)";
            let outcome = sandbox.run(code).unwrap();
            outcome.stdout().trim().parse::<u64>().unwrap()
        };
        assert_eq!((0..20).map(draw).collect::<HashSet<_>>().len(), 20);
    }
}

#[test]
fn the_warm_up_of_an_idle_fork_leaves_no_variable() {
    let whole = "extends = 'stdlib'";
    let parts = "extends = 'standard'\nmodules = ['json.dumps', 're.sub', 'collections.abc']";
    let rig = Rig::new();
    for text in [whole, parts] {
        let builder = rig.builder().allowlist(Allowlist::from_toml(text).unwrap());
        let sandbox = builder.build().unwrap();
        for name in ["json", "re", "collections"] {
            thread::sleep(Duration::from_millis(100));
            let outcome = sandbox.run(name).unwrap();
            assert_eq!(
                outcome.summary(),
                format!("Error: name '{name}' is not defined")
            );
        }
    }
}

//! A level enforces a setting or refuses it.

use std::time::{Duration, SystemTime};

use snipbox::config::{Config, Setting};
use snipbox::{
    Allowlist, DockerOptions, Error, Isolation, Limit, Limits, ProcessOptions, Sandbox,
    SandboxBuilder, Snippet, Status,
};

use super::{mismatches, sample};
use crate::support::{BINARY, PATIENCE, assert_contains};

/// `None` where Docker is missing.
fn at(level: Isolation) -> Option<SandboxBuilder> {
    let builder = Sandbox::builder().allowlist(Allowlist::preset("script").unwrap());
    let builder = builder.timeout(PATIENCE);
    Some(match level {
        Isolation::Process => builder.process(ProcessOptions::new().worker(BINARY).warm(false)),
        Isolation::Docker => builder.docker(crate::docker::options()?),
        _ => builder,
    })
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    match result {
        Err(Error::Setting(error)) => error.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_setting_that_the_level_cannot_enforce_is_refused_even_at_its_default() {
    for (setting, level) in mismatches() {
        for value in [sample(setting).0, setting.default_value()] {
            let mut config = Config::default();
            config.set_value(setting, value);
            let message = refusal(Sandbox::builder().isolation(level).config(config).build());
            assert_contains(
                &message,
                &format!("{} needs Isolation::", setting.spell_change()),
            );
        }
    }
}

#[test]
fn a_refusal_names_the_method() {
    let at = |level| Sandbox::builder().isolation(level);
    let mut limits = Limits::default();
    limits.max_written = 10;
    for (builder, message) in [
        (
            at(Isolation::Process).docker(DockerOptions::new().program("podman")),
            "DockerOptions::program needs Isolation::Docker; process isolation would ignore it",
        ),
        (
            at(Isolation::InProcess).process(ProcessOptions::new().without_seccomp()),
            "ProcessOptions::without_seccomp needs Isolation::Process;",
        ),
        (
            at(Isolation::Docker).executor(false),
            "SandboxBuilder::executor needs Isolation::InProcess or Isolation::Process;",
        ),
        (
            at(Isolation::Docker).max_written(64 << 20),
            "SandboxBuilder::max_written needs",
        ),
        (
            at(Isolation::Docker).limits(limits),
            "SandboxBuilder::max_written needs",
        ),
    ] {
        assert_contains(&refusal(builder.build()), message);
    }
}

#[test]
fn each_limit_ends_a_run_at_each_level_that_the_table_gives_it() {
    for &setting in Limits::SETTINGS {
        let (amount, code) = match setting {
            Setting::Timeout | Setting::CpuTime => ("200ms", "while True: pass"),
            Setting::MaxMemory => ("32MiB", "x = [b'x' * (n + (1 << 20)) for n in range(64)]"),
            Setting::MaxOutput => ("3", "print('Hello')"),
            Setting::MaxSource => ("3", "1234"),
            Setting::MaxRecursion => ("50", "def dive(n): return n and dive(n - 1)\ndive(100)"),
            Setting::MaxHostCalls => ("1", "ping(), ping()"),
            Setting::MaxWritten => ("3", "with open('out', 'w') as out: out.write('Hello')"),
            _ => panic!("give {setting:?} a snippet that passes it"),
        };
        for builder in setting.levels().iter().filter_map(|level| at(*level)) {
            let (folder, mut config) = (tempfile::tempdir().unwrap(), Config::default());
            config.set_value(setting, setting.parse_amount(amount).unwrap());
            let builder = builder.config(config).workspace(folder.path());
            let sandbox = builder.function("ping", [], || Ok(())).build().unwrap();
            let outcome = sandbox.run(code).unwrap();
            let is_recursion = outcome
                .error()
                .is_some_and(|it| it.type_name() == "RecursionError");
            let met = (outcome.limit().map(Limit::setting))
                .or(is_recursion.then_some(Setting::MaxRecursion));
            assert_eq!(met, Some(setting), "{sandbox:?}: {outcome:?}");
        }
    }
}

#[test]
fn a_run_s_own_setting_is_refused_where_its_level_cannot_enforce_it() {
    for (setting, level) in mismatches().filter(|(setting, _)| setting.is_per_run()) {
        let Some(builder) = at(level) else { continue };
        let (sandbox, snippet) = (builder.build().unwrap(), Snippet::new("1"));
        let (snippet, owner) = match setting {
            Setting::Seed => (snippet.seed(1), "Snippet"),
            Setting::Now => (snippet.now(SystemTime::now()), "Snippet"),
            _ => {
                let mut limits = sandbox.limits();
                limits.set(setting, &sample(setting).0);
                (snippet.limits(limits), "Limits")
            }
        };
        assert_contains(
            &refusal(sandbox.run(snippet)),
            &format!("{owner}::{} needs", setting.name()),
        );
    }
}

#[test]
fn an_allowlist_file_with_max_written_means_in_docker_what_it_did() {
    let Some(builder) = at(Isolation::Docker) else {
        return;
    };
    let file = Allowlist::from_toml("extends = 'script'\n[limits]\nmax_written = 3").unwrap();
    let sandbox = builder.allowlist(file).build().unwrap();
    assert_eq!(sandbox.unenforced_limits(), [Limit::MaxWritten]);
    // Nor does it stand in the way of a run's other limits.
    for mut limits in [sandbox.limits(), Limits::default()] {
        limits.timeout = Duration::from_secs(50);
        let snippet = Snippet::new("with open('out', 'w') as out: out.write('Hello')");
        assert_eq!(
            sandbox.run(snippet.limits(limits)).unwrap().status(),
            Status::Ok
        );
    }
}

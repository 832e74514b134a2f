//! What a container is locked down with, as the engine records it and as a snippet finds it.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value as Json, json};
use snipbox::{DockerError, Error, Sandbox};

use super::harness::{
    assert_gone, builder, containers_of, docker, options_or_skip, printed, unrestricted,
};
use super::mock::Mock;

fn record_of(sandbox: &Sandbox) -> Json {
    let [id] = &containers_of(sandbox)[..] else {
        panic!("there is not exactly one container");
    };
    serde_json::from_str(&docker(&["inspect", "--format", "{{json .}}", id])).unwrap()
}

#[test]
fn the_engine_records_every_default() {
    let sandbox = unrestricted(options_or_skip!());
    let mut session = sandbox.session();
    printed(session.run("pass"));
    let record = record_of(&sandbox);
    let expected = json!({
        "/HostConfig/NetworkMode": "none",
        "/NetworkSettings/Networks/none/IPAddress": "",
        "/HostConfig/Memory": 256 << 20,
        "/HostConfig/MemorySwap": 256 << 20,
        "/HostConfig/CpuPeriod": 100_000,
        "/HostConfig/CpuQuota": 100_000,
        "/HostConfig/PidsLimit": 128,
        "/HostConfig/CapDrop": ["ALL"],
        "/HostConfig/SecurityOpt": ["no-new-privileges"],
        "/HostConfig/ReadonlyRootfs": true,
        "/HostConfig/AutoRemove": true,
        "/HostConfig/LogConfig/Type": "none",
        "/Config/WorkingDir": "/sandbox",
        "/Config/Labels/snipbox": env!("CARGO_PKG_VERSION"),
        "/Config/Labels/snipbox.pid": std::process::id().to_string(),
        "/Mounts/0/Source": sandbox.workspace().unwrap().path(),
        "/Mounts/0/Destination": "/sandbox",
        "/Mounts/0/RW": true,
    });
    for (path, value) in expected.as_object().unwrap() {
        assert_eq!(record.pointer(path), Some(value), "{path}");
    }
    assert_eq!(record["Mounts"].as_array().unwrap().len(), 1);
    assert_eq!(
        record["NetworkSettings"]["Networks"]
            .as_object()
            .unwrap()
            .len(),
        1
    );
    drop(session);
    assert_gone(&sandbox);
}

#[test]
fn settings_reach_the_engine() {
    let options = options_or_skip!()
        .cpus(1.25)
        .runtime("runc")
        .python("python");
    let options = options.max_processes(40);
    let sandbox = builder(options).max_memory(100 << 20).build().unwrap();
    let mut session = sandbox.session();
    let code = "
import os
open('fits', 'wb', 0).truncate(256 << 20)
try:
    open('fits', 'ab', 0).write(b'!')
except OSError as error:
    print(error.strerror, os.path.getsize('fits'))";
    assert_eq!(printed(session.run(code)), "File too large 268435456\n");
    let record = record_of(&sandbox);
    let host = &record["HostConfig"];
    assert_eq!(
        json!([
            host["CpuQuota"],
            host["Runtime"],
            host["PidsLimit"],
            host["Memory"],
            record["Path"]
        ]),
        json!([125_000, "runc", 40, 100 << 20, "python"])
    );
}

#[test]
fn a_file_may_be_as_large_as_a_higher_max_memory() {
    let sandbox = builder(options_or_skip!()).max_memory(300 << 20);
    let code = "import resource\nprint(resource.getrlimit(resource.RLIMIT_FSIZE)[1] >> 20)";
    assert_eq!(printed(sandbox.build().unwrap().run(code)), "300\n");
}

#[test]
fn a_snippet_finds_itself_confined() {
    let sandbox = unrestricted(options_or_skip!());
    let code = r#"
import os, resource, time

def failure(action):
    try:
        action()
    except OSError as error:
        return error.strerror

def fill_tmp():
    with open('/tmp/big', 'wb', 0) as file:
        for _ in range(65):
            file.write(bytes(1 << 20))

def fork_many():
    for _ in range(128):
        os.posix_spawn('/bin/sleep', ['sleep', '100'], {})

status = dict(line.split(':\t') for line in open('/proc/self/status').read().splitlines())
# A kernel with tunnel drivers adds their idle devices to every namespace.
up = lambda name: int(open(f'/sys/class/net/{name}/flags').read(), 16) & 1
interfaces = [line.split(':')[0].strip() for line in open('/proc/net/dev').readlines()[2:]]
print([name for name in interfaces if up(name)], open('/proc/net/route').readlines()[1:])
print(os.getcwd(), os.getuid(), int(status['CapBnd'], 16), status['NoNewPrivs'])
print(resource.getrlimit(resource.RLIMIT_FSIZE)[1] >> 20, os.statvfs('/').f_flag & os.ST_RDONLY)
print(failure(fill_tmp))
print(failure(fork_many))"#;
    let owner = sandbox
        .workspace()
        .unwrap()
        .path()
        .metadata()
        .unwrap()
        .uid();
    assert_ne!(owner, 0);
    let expected = format!(
        "['lo'] []\n/sandbox {owner} 0 1\n256 1\nNo space left on device\n\
         Resource temporarily unavailable\n"
    );
    assert_eq!(printed(sandbox.run(code)), expected);
}

#[test]
fn nothing_of_the_hosts_environment_gets_in() {
    let options = options_or_skip!();
    let mock = Mock::before_engine(r#"export DOCKER_CONFIG="$here" HOST_TOKEN=secret"#);
    let proxy = "http://user:secret@proxy.invalid";
    let proxies = json!({"httpProxy": proxy, "httpsProxy": proxy, "ftpProxy": proxy,
                         "allProxy": proxy, "noProxy": "secret"});
    let config = json!({"proxies": {"default": proxies}});
    std::fs::write(mock.file("config.json"), config.to_string()).unwrap();
    let sandbox = unrestricted(options.program(mock.program()));
    let code = "
import os
print('secret' in open('/proc/self/environ').read(), sorted(set(os.environ) - {'LC_CTYPE'}))";
    assert_eq!(
        printed(sandbox.run(code)),
        "False ['HOME', 'HOSTNAME', 'PATH']\n"
    );
}

#[test]
fn no_snippet_runs_once_the_engine_has_dropped_a_limit() {
    let options = options_or_skip!();
    let cases = [
        ("--memory*", "", "the memory limit"),
        ("--memory-swap=*", "", "the swap limit"),
        ("--cpu-quota=*", "", "the CPU quota"),
        ("--pids-limit=*", "", "the process limit"),
        ("--read-only", "", "the read-only root"),
        ("--rm", "", "the container's removal"),
        ("--user=*", "--user=4321", "the user"),
        ("--cap-drop=*", "", "the ban on capabilities"),
        ("--security-opt=*", "", "the ban on new privileges"),
        ("--ulimit=fsize=*", "", "the file size limit"),
    ];
    for (flag, replacement, expected) in cases {
        let mock = Mock::replacing(flag, replacement);
        let sandbox = unrestricted(options.clone().program(mock.program()));
        match sandbox.run("open('ran', 'w')") {
            Err(Error::Docker(DockerError::LimitDropped { limit, .. })) => {
                assert_eq!(limit, expected);
            }
            other => panic!("without {flag}: {other:?}"),
        }
        assert_eq!(sandbox.workspace().unwrap().list().unwrap(), []);
        assert_gone(&sandbox);
    }
}

#[test]
fn a_record_that_shows_a_network_or_another_runtime_is_refused() {
    let options = options_or_skip!().runtime("runc");
    for (field, limit) in [
        ("NetworkMode", "the ban on networks"),
        ("Runtime", "the runtime"),
    ] {
        let mock = Mock::before_engine(&format!(
            r#"if [ "$1" = container ]; then
                docker "$@" | sed 's/"{field}": "[a-z]*"/"{field}": "other"/'; exit
            fi"#
        ));
        let sandbox = unrestricted(options.clone().program(mock.program()));
        let message = sandbox.run("pass").unwrap_err().to_string();
        assert!(message.contains(&format!("dropped {limit},")), "{message}");
    }
}

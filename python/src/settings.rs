//! The keywords of `Sandbox()`.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use snipbox::{Allowlist, DockerOptions, Isolation, ProcessOptions, Sandbox, SandboxBuilder};

use crate::keywords::{self, COUNT, FLAG, Keyword, PATH, TEXT};

const LEVELS: &str = "'in-process', 'process' or 'docker'";

pub fn builder(allowlist: &Allowlist, options: &Bound<'_, PyDict>) -> PyResult<SandboxBuilder> {
    let keywords = keywords::given(options)?;
    let level = keywords.iter().find(|it| it.name == "isolation");
    let level = level.map_or(Ok(Isolation::InProcess), isolation)?;
    let mut builder = Sandbox::builder().isolation(level);
    let (mut process, mut docker) = (ProcessOptions::new(), DockerOptions::new());
    let mut limits = allowlist.limits();
    for keyword in &keywords {
        if let Some(changed) = for_process(&process, keyword)? {
            require(level == Isolation::Process, keyword, "process")?;
            process = changed;
            continue;
        } else if let Some(changed) = for_docker(&docker, keyword)? {
            require(level == Isolation::Docker, keyword, "docker")?;
            docker = changed;
            continue;
        }
        match keyword.name.as_str() {
            "isolation" => {}
            "workspace" => builder = builder.workspace(keyword.get::<PathBuf>(PATH)?),
            "mounts" => {
                for (folder, at) in keyword.entries()? {
                    builder = builder.mount(folder.get::<PathBuf>(PATH)?, at.get::<String>(TEXT)?);
                }
            }
            "seed" => builder = builder.seed(keyword.seed()?),
            "now" => builder = builder.now(keyword.moment()?),
            "executor" => builder = builder.executor(keyword.get(FLAG)?),
            _ => keyword.set_limit(&mut limits)?,
        }
    }
    let builder = builder.allowlist(allowlist.clone()).limits(limits);
    Ok(builder.process(process).docker(docker))
}

fn isolation(keyword: &Keyword<'_>) -> PyResult<Isolation> {
    match keyword.get::<String>(LEVELS)?.as_str() {
        "in-process" => Ok(Isolation::InProcess),
        "process" => Ok(Isolation::Process),
        "docker" => Ok(Isolation::Docker),
        _ => Err(keyword.wrong_value(LEVELS)),
    }
}

fn for_process(
    options: &ProcessOptions,
    keyword: &Keyword<'_>,
) -> PyResult<Option<ProcessOptions>> {
    let options = options.clone();
    Ok(Some(match keyword.name.as_str() {
        "max_workers" => options.max_workers(keyword.get(COUNT)?),
        "runs_per_worker" => options.runs_per_worker(keyword.get(COUNT)?),
        "seccomp" if keyword.get::<bool>(FLAG)? => options,
        "seccomp" => options.without_seccomp(),
        "warm" => options.warm(keyword.get(FLAG)?),
        "worker" => options.worker(keyword.get::<PathBuf>(PATH)?),
        _ => return Ok(None),
    }))
}

fn for_docker(options: &DockerOptions, keyword: &Keyword<'_>) -> PyResult<Option<DockerOptions>> {
    let options = options.clone();
    Ok(Some(match keyword.name.as_str() {
        "image" => options.image(keyword.get::<String>(TEXT)?),
        "cpus" => options.cpus(keyword.get("a number")?),
        "runtime" => options.runtime(keyword.get::<String>(TEXT)?),
        "docker_program" => options.program(keyword.get::<PathBuf>(PATH)?),
        "pull" => options.pull(keyword.get(FLAG)?),
        _ => return Ok(None),
    }))
}

/// A keyword of another level would do nothing, and its user expects that level's protection.
fn require(is_chosen: bool, keyword: &Keyword<'_>, level: &str) -> PyResult<()> {
    let refusal = || PyValueError::new_err(format!("{} needs isolation='{level}'", keyword.name));
    is_chosen.then_some(()).ok_or_else(refusal)
}

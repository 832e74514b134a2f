//! Tells a model what its code may use.

mod grants;
mod libraries;
mod listing;
#[cfg(test)]
mod tests;

use self::listing::{Line, fit};
use crate::allowlist::{Grants, names};
use crate::{Isolation, Limits, Sandbox};

/// Some clients cut a tool's description at 2,000 characters. This leaves 300 to the caller.
const MAX_LENGTH: usize = 1700;

const EMBEDDED_VERSION: &str = "3.14";

/// Left out of the description: they install packages, which a snippet cannot.
const INSTALLERS: &[&str] = &["pip", "pkg_resources", "setuptools", "wheel"];

/// What a model needs to know before it writes code for `sandbox`: the Python version, what is
/// absent, the folders, the limits, the modules and the builtins. It is at most 1,700 bytes long.
///
/// `functions` and `inputs` are the host functions and variables that the code will be given, each
/// as it should be shown. A list that is too long ends in a count of what is left out.
///
/// In Docker, it runs one snippet to learn the image's version and packages. It leaves out what the
/// allowlist keeps that snippet from seeing.
///
/// ```
/// use snipbox::{Sandbox, workbench};
///
/// let text = workbench::describe(&Sandbox::new()?, &["price(item) -> float"], &["orders (list)"]);
/// assert!(text.contains("Functions that you can call: price(item) -> float."));
/// assert!(text.contains("Builtins: dict, float, int, len, list, print, range, str."));
/// # Ok::<(), snipbox::Error>(())
/// ```
pub fn describe(sandbox: &Sandbox, functions: &[&str], inputs: &[&str]) -> String {
    let image = (sandbox.isolation() == Isolation::Docker).then(|| Image::of(sandbox));
    let grants = sandbox.allowlist().grants();
    let folders = Folders {
        has_workspace: sandbox.workspace().is_some_and(|it| !it.is_temporary()),
        mounts: sandbox.mount_points().map(str::to_owned).collect(),
    };
    let limits = sandbox.limits();
    compose(&grants, limits, image.as_ref(), &folders, functions, inputs)
}

/// The host's folders that a snippet can see.
#[derive(Default)]
struct Folders {
    has_workspace: bool,
    mounts: Vec<String>,
}

struct Image {
    version: Option<String>,
    packages: Option<Vec<String>>,
}

impl Image {
    fn of(sandbox: &Sandbox) -> Self {
        let outcome = sandbox.run(include_str!("image.py")).ok();
        let mut lines = outcome.iter().flat_map(|outcome| outcome.stdout().lines());
        let is_version = |line: &&str| line.len() < 10 && line.parse::<f32>().is_ok();
        let is_package = |name: &&str| {
            names::is_dotted_name(name) && !name.starts_with('_') && !INSTALLERS.contains(name)
        };
        Self {
            version: lines.next().filter(is_version).map(str::to_owned),
            packages: lines.next().map(|line| {
                line.split(' ')
                    .filter(is_package)
                    .map(str::to_owned)
                    .collect()
            }),
        }
    }
}

fn compose(
    grants: &Grants,
    limits: Limits,
    image: Option<&Image>,
    folders: &Folders,
    functions: &[&str],
    inputs: &[&str],
) -> String {
    let mut lines = vec![Line::Text(environment(grants, image, folders))];
    if grants.has_builtin("open") {
        lines.extend(Line::list("Read-only folders:", &folders.mounts));
    }
    lines.push(Line::Text(limits_in_words(limits)));
    lines.extend(Line::list("Functions that you can call:", functions));
    lines.extend(Line::list("Variables that are already set:", inputs));
    lines.extend(grants::lines(grants));
    lines.extend(libraries::line(&grants.libraries));
    if let Some(packages) = image.and_then(|image| image.packages.as_ref()) {
        let importable = packages.iter().filter(|name| grants.can_import(name));
        lines.push(Line::list_or_none("Third-party packages:", importable));
    }
    fit(&lines, MAX_LENGTH)
}

fn limits_in_words(limits: Limits) -> String {
    let cpu_time = limits.cpu_time.map(humantime::format_duration);
    let cpu_time = cpu_time.map_or_else(String::new, |time| format!(" ({time} of processor time)"));
    let calls = limits.max_host_calls;
    let calls = calls.map_or_else(String::new, |count| {
        format!(", {count} calls of the functions")
    });
    format!(
        "Limits: {}{cpu_time}{calls} and {} of output for each call, {} of memory.",
        humantime::format_duration(limits.timeout),
        Limits::format_size(limits.max_output),
        Limits::format_size(limits.max_memory),
    )
}

fn environment(grants: &Grants, image: Option<&Image>, folders: &Folders) -> String {
    let python = match image.map(|image| &image.version) {
        None => format!("Python {EMBEDDED_VERSION}"),
        Some(Some(version)) => format!("Python {version} in a container"),
        Some(None) => "Python in a container".to_owned(),
    };
    let absent = match image {
        None => "network, subprocesses, stdin or third-party packages",
        Some(_) => "network or stdin",
    };
    let rest = match (grants.has_builtin("open"), image) {
        (false, _) => format!("There are no files, {absent}."),
        (true, _) if folders.has_workspace => format!(
            "There is no {absent}. Files in /sandbox, the working directory, are in the user's folder."
        ),
        (true, None) => {
            format!("There is no {absent}. Files go in /sandbox, the working directory.")
        }
        (true, Some(_)) => format!(
            "There is no {absent}. Files in /sandbox, the working directory, last from call to call."
        ),
    };
    let awaits = match grants.can_import("asyncio") {
        true => " Top-level await works.",
        false => "",
    };
    format!("{python}, with the clock in UTC. {rest}{awaits}")
}

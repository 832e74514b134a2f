//! Tells the model what its code may use.

use snipbox::{Allowlist, Limits, Sandbox};

pub fn run_python(sandbox: &Sandbox) -> String {
    let limits = sandbox.limits();
    let mut lines = vec![
        "Run Python in a sandbox. Returns what the code prints and the value of its last \
         expression. Variables, functions and imports last from call to call, until \
         reset_session is called or a limit stops a call."
            .to_owned(),
    ];
    lines.push(match sandbox.workspace() {
        Some(_) => "The code runs on CPython in a container, with no network and no stdin. Files \
                    in /sandbox, the working directory, last from call to call."
            .to_owned(),
        None => {
            "There are no files, network, subprocesses, stdin or third-party packages.".to_owned()
        }
    });
    lines.push(format!(
        "Limits: {} and {} of output for each call, {} of memory.",
        humantime::format_duration(limits.timeout),
        Limits::format_size(limits.max_output),
        Limits::format_size(limits.max_memory),
    ));
    lines.extend(grants(sandbox.allowlist()));
    lines.join("\n")
}

/// Some clients cut a long description, so what a model needs most comes first.
fn grants(allowlist: &Allowlist) -> Vec<String> {
    let denied = listing("Denied", allowlist.denied().collect());
    if allowlist.is_unrestricted() {
        let all = "Every builtin and every installed module is available.".to_owned();
        return [all].into_iter().chain(denied).collect();
    }
    let (dotted, modules) = allowlist.modules().partition(|name| name.contains('.'));
    let builtins = allowlist.builtins().filter(|&name| name != "class");
    let (capitalised, builtins) = builtins.partition(|name| name.starts_with(char::is_uppercase));
    let has_class = allowlist.builtins().any(|name| name == "class");
    let rule = format!(
        "Only the names below are available: any other import is an ImportError, and any other \
         builtin a NameError. The class statement is {}.",
        if has_class { "allowed" } else { "not allowed" },
    );
    let lists = [
        listing("Modules", modules).or_else(|| Some("Whole modules: none.".to_owned())),
        listing("Builtins", builtins),
        listing("Submodules and single members of modules", dotted),
        denied,
        listing("Exception types and constants", capitalised),
    ];
    [rule]
        .into_iter()
        .chain(lists.into_iter().flatten())
        .collect()
}

fn listing(label: &str, names: Vec<&str>) -> Option<String> {
    (!names.is_empty()).then(|| format!("{label}: {}.", names.join(", ")))
}

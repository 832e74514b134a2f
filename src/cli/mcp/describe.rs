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
    lines.extend(grants(sandbox.allowlist()));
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
    lines.join("\n\n")
}

fn grants(allowlist: &Allowlist) -> Vec<String> {
    let mut lines = Vec::new();
    if allowlist.is_unrestricted() {
        lines.push("Every builtin and every installed module is available.".to_owned());
    } else {
        let builtins = allowlist.builtins().filter(|&name| name != "class");
        lines.push(match list(builtins) {
            Some(names) => format!("The only builtins are: {names}. Any other is a NameError."),
            None => "There are no builtins.".to_owned(),
        });
        lines.push(match allowlist.builtins().any(|name| name == "class") {
            true => "The class statement is allowed.".to_owned(),
            false => "The class statement is not allowed.".to_owned(),
        });
        lines.push(match list(allowlist.modules()) {
            Some(names) => format!(
                "The only modules, or members of modules, that can be imported are: {names}. Any \
                 other is an ImportError. A module holds its public names only."
            ),
            None => "Nothing can be imported.".to_owned(),
        });
    }
    lines.extend(list(allowlist.denied()).map(|names| format!("These are denied: {names}.")));
    lines
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(names.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
}

//! Names the libraries' modules, and what each defines.

use ruff_python_ast::Stmt;

use super::listing::Line;
use crate::allowlist::libraries::Libraries;
use crate::workbench::parser::{statements, with_parsed};

/// More would crowd out the other modules.
const MAX_NAMES: usize = 12;
/// No description has room for more, and each must be parsed.
const MAX_DETAILED: usize = 20;

pub(super) fn line(libraries: &Libraries) -> Option<Line> {
    let is_public = |name: &str| !name.split('.').any(|part| part.starts_with('_'));
    let modules = libraries.modules().filter(|(name, _)| is_public(name));
    let items = modules.enumerate().map(|(index, (name, module))| {
        let mut defined = definitions(if index < MAX_DETAILED {
            &module.source
        } else {
            ""
        });
        defined.retain(|name| is_public(name));
        if defined.len() > MAX_NAMES {
            defined.splice(MAX_NAMES.., ["...".to_owned()]);
        }
        match defined.is_empty() {
            true => name.clone(),
            false => format!("{name} ({})", defined.join(", ")),
        }
    });
    Line::list("The user's own modules, which you can import too:", items)
}

fn definitions(source: &str) -> Vec<String> {
    let name = |statement: &Stmt| match statement {
        Stmt::FunctionDef(function) => Some(function.name.to_string()),
        Stmt::ClassDef(class) => Some(class.name.to_string()),
        _ => None,
    };
    with_parsed(source, |parsed| {
        statements(parsed).iter().filter_map(name).collect()
    })
    .unwrap_or_default()
}

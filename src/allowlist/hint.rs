//! Tells a person or a model what to do about a denial.

use std::sync::LazyLock;

use super::guarded::guarded;
use super::libraries::top_level;
use super::names::{
    Availability, ancestors, builtin_availability, closest, closest_path, is_dotted_name,
    is_module, path_availability,
};
use super::{Allowlist, Denial, Grants, catalogue};
use crate::config::EntryPoint;
use crate::escape::quoted;

/// The presets that work at every level, narrowest first.
static PRESETS: LazyLock<Vec<(&str, Grants)>> = LazyLock::new(|| {
    let load = |name: &&'static str| Some((*name, Allowlist::preset(name).ok()?.grants()));
    let presets = Allowlist::PRESETS.iter().filter_map(load);
    presets.filter(|(_, grants)| !grants.unrestricted).collect()
});

impl Allowlist {
    /// What was denied, and the line that would grant it.
    pub(crate) fn hint(&self, denial: &Denial, in_docker: bool) -> String {
        match denial {
            Denial::Module(name) if let Some(hint) = self.left_out_hint(name) => {
                match is_module(top_level(name)) {
                    true => format!("{} {hint}", self.granting_hint(denial, in_docker)),
                    false => hint,
                }
            }
            _ => self.granting_hint(denial, in_docker),
        }
    }

    fn granting_hint(&self, denial: &Denial, in_docker: bool) -> String {
        let (Denial::Builtin(name) | Denial::Module(name) | Denial::Attribute(name)) = denial;
        let list = &self.name;
        // The snippet chose this text, so only a plain name goes into a line to be copied.
        if name.len() > 200 || !is_dotted_name(name) {
            return format!("{} is not in the allowlist '{list}'.", quoted(name));
        }
        let (key, availability, denied) = match denial {
            Denial::Attribute(_) => return attribute_hint(name),
            Denial::Builtin(_) => (
                "builtins",
                builtin_availability(name),
                &self.denied_builtins,
            ),
            Denial::Module(_) => ("modules", path_availability(name), &self.denied_modules),
        };
        let grant = EntryPoint::spell_grant(name, matches!(denial, Denial::Module(_)));
        let line = format!("{key} = [\"{name}\"]");
        if matches!(denial, Denial::Module(_)) && !self.knows_module(name, in_docker) {
            return self.missing_module_hint(name, &line, in_docker);
        }
        let subject = if name == "class" {
            "The class statement"
        } else {
            name
        };
        let missing = format!("{subject} is not in the allowlist '{list}'.");

        if !in_docker && availability != Availability::Everywhere {
            let meant = match availability {
                Availability::Unknown => closest_path(name),
                _ => closest_submodule(name).map(str::to_owned),
            };
            return match meant {
                Some(meant) => format!("{missing} Did you mean {meant}?"),
                None if is_private(name) => format!(
                    "{missing} It is not a public name of its module, so no allowlist line grants \
                     it outside Docker."
                ),
                None => format!(
                    "{missing} It needs Docker isolation, with {line} in the allowlist or the \
                     preset 'unrestricted'."
                ),
            };
        }
        if let Some(Some(place)) = ancestors(name).find_map(|outer| denied.get(outer)) {
            return format!(
                "{missing} It is denied at {}:{}. To grant it, remove it from deny, add {line} to \
                 an allowlist that extends that one, or {grant}.",
                place.file, place.line
            );
        }
        let has_it = |(_, grants): &&(&str, Grants)| match denial {
            Denial::Builtin(_) => grants.has_builtin(name),
            _ => match name.rsplit_once('.') {
                Some((module, member)) if catalogue::module(name).is_none() => {
                    grants.gives_member(module, member)
                }
                _ => grants.opens(name),
            },
        };
        let preset = match PRESETS.iter().find(has_it) {
            Some((preset, _)) if preset != list && (!in_docker || *preset == "script") => {
                format!(" The preset '{preset}' has it.")
            }
            _ if in_docker => " The preset 'unrestricted' grants everything.".to_owned(),
            _ => String::new(),
        };
        format!("{missing} To grant it, add {line} to the allowlist, or {grant}.{preset}")
    }
}

/// For a path such as `os.pth`, which counts as Docker's only because its module may have any name.
fn closest_submodule(path: &str) -> Option<&'static str> {
    let (parent, name) = path.rsplit_once('.')?;
    let is_member = catalogue::module(parent).is_some_and(|it| it.docker_only.contains(&name));
    let modules = catalogue::modules().map(|(module, _)| module);
    closest(path, modules).filter(|_| !is_member && !is_module(path))
}

fn is_private(path: &str) -> bool {
    let is_catalogued = |outer| catalogue::module(outer).is_some();
    path_availability(path) == Availability::Unknown && ancestors(path).any(is_catalogued)
}

fn attribute_hint(name: &str) -> String {
    let leads_to = guarded(name).map_or("what the allowlist does not grant", |it| it.leads_to);
    format!(
        "The attribute {name} is guarded, because it leads to {leads_to}. No allowlist line grants \
         it: do without it, or use Docker isolation with the preset 'unrestricted'."
    )
}

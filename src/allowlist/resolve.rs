//! What each entry of a file does to the allowlist that it extends.

use super::catalogue;
use super::file::File;
use super::names::{
    Availability, UNGATED, ancestors, builtin_availability, closest, closest_builtin, closest_path,
    did_you_mean, has_submodules, is_dotted_name, is_fully_listed, is_within, path_availability,
    within,
};
use super::reader::{Located, Result};
use super::{Allowlist, AllowlistError, Entries};
use crate::config::{EntryPoint, Isolation};
use crate::escape::quoted;
use crate::source::Place;

impl Allowlist {
    pub(super) fn apply(&mut self, file: File) -> Result<()> {
        match file.unrestricted {
            Some((true, place)) => {
                self.unrestricted = Some(place);
                self.denied_builtins.clear();
                self.denied_modules.clear();
            }
            Some((false, place)) if self.is_unrestricted() => {
                let cause = "this file extends an unrestricted allowlist, which `false` cannot \
                             undo; extend another, or take names away with `deny`";
                return Err(AllowlistError::new(Some(&place), cause));
            }
            _ => {}
        }
        for Located { text, place } in file.builtins {
            self.grant_builtin(&text, Some(place))?;
        }
        for Located { text, place } in file.modules {
            self.grant_module(&text, Some(place))?;
        }
        // All are checked before any applies, so that their order does not matter.
        for entry in &file.deny {
            self.check_denial(entry)?;
        }
        for Located { text, place } in file.deny {
            self.deny(text, place);
        }
        for (key, amount, place) in file.limits {
            key.set(&mut self.limits, amount);
            self.limit_places.insert(key, place);
        }
        self.description = file.description;
        self.cases = file.cases;
        Ok(())
    }

    pub(super) fn grant_builtin(&mut self, name: &str, place: Option<Place>) -> Result<()> {
        if UNGATED.contains(&name) {
            return Ok(());
        }
        if builtin_availability(name) == Availability::Unknown {
            let advice = match (path_availability(name), &place) {
                (Availability::Unknown, _) if name == "*" => NO_WILDCARD.to_owned(),
                (Availability::Unknown, _) => did_you_mean(closest_builtin(name)),
                (_, Some(_)) => "; it belongs in `modules`".to_owned(),
                (_, None) => format!(
                    "; it is a module, so {}",
                    EntryPoint::spell_grant(name, true)
                ),
            };
            let cause = format!("unknown builtin {}{advice}", quoted(name));
            return Err(AllowlistError::new(place.as_ref(), cause));
        }
        self.denied_builtins.remove(name);
        self.builtins.entry(name.to_owned()).or_insert(place);
        Ok(())
    }

    pub(super) fn grant_module(&mut self, path: &str, place: Option<Place>) -> Result<()> {
        check_spelling(path, place.as_ref())?;
        // A submodule with an entry of its own is not part of this grant, and keeps its denials.
        let granted = &self.modules;
        let is_granted_again = |denied: &String, _: &mut _| {
            let mut outer = ancestors(denied);
            outer.find(|outer| *outer == path || granted.contains_key(*outer)) == Some(path)
        };
        self.denied_modules
            .extract_if(within(path), is_granted_again)
            .for_each(drop);
        self.modules.entry(path.to_owned()).or_insert(place);
        Ok(())
    }

    fn deny(&mut self, name: String, place: Place) {
        let is_builtin = builtin_availability(&name) != Availability::Unknown;
        if is_builtin {
            self.builtins.remove(&name);
            self.denied_builtins
                .insert(name.clone(), Some(place.clone()));
        }
        if !is_builtin || self.is_unrestricted() || self.mentions(&name) {
            self.modules
                .extract_if(within(&name), |_, _| true)
                .for_each(drop);
            self.denied_modules.insert(name, Some(place));
        }
    }

    /// Whether a grant names `path`, something inside it or a module that contains it.
    fn mentions(&self, path: &str) -> bool {
        self.grants_within(path) || ancestors(path).any(|outer| self.modules.contains_key(outer))
    }

    fn grants_within(&self, path: &str) -> bool {
        self.modules.range(within(path)).next().is_some()
    }

    /// A misspelt denial would leave the name granted, so it is refused wherever that can be told.
    fn check_denial(&self, Located { text: name, place }: &Located) -> Result<()> {
        check_spelling(name, Some(place))?;
        let refuse = |cause: String| Err(AllowlistError::new(Some(place), cause));
        if UNGATED.contains(&name.as_str()) {
            return refuse(format!("{name} cannot be denied: every snippet has it"));
        }
        if is_known(name) || self.grants_within(name) {
            return Ok(());
        }
        let meant = || {
            let granted = self.modules.keys().map(String::as_str);
            closest(name, granted)
                .map(str::to_owned)
                .or_else(|| closest_name(name))
        };
        let may_exist = match name.rsplit_once('.') {
            Some((module, _)) if is_fully_listed(module) => {
                self.is_unrestricted() && meant().is_none()
            }
            _ => self.is_unrestricted() || self.mentions(name),
        };
        if may_exist {
            return Ok(());
        }
        let advice = match meant() {
            None => ", so it takes nothing away".to_owned(),
            meant => did_you_mean(meant),
        };
        refuse(format!(
            "unknown builtin or module {} in deny{advice}",
            quoted(name)
        ))
    }

    /// Refuses what only Docker can give.
    pub(crate) fn require_embedded(&self) -> Result<()> {
        self.require_embedded_with(&EntryPoint::spell_levels(&[Isolation::Docker]))
    }

    /// `advice` follows "needs Docker isolation" in the error.
    pub(crate) fn require_embedded_with(&self, advice: &str) -> Result<()> {
        let needs_docker = format!("needs Docker isolation ({advice})");
        if let Some(place) = &self.unrestricted {
            let cause = format!(
                "the allowlist '{}' grants the whole of Python, so it {needs_docker}",
                self.name
            );
            // Do not point the user at a line of a preset.
            let place = Some(place).filter(|_| self.name != "unrestricted");
            return Err(AllowlistError::new(place, cause));
        }
        for (name, place) in &self.builtins {
            if builtin_availability(name) != Availability::Everywhere {
                let cause = format!("the builtin '{name}' {needs_docker}");
                return Err(AllowlistError::new(place.as_ref(), cause));
            }
        }
        for (path, place) in &self.modules {
            let cause = match (path_availability(path), unknown_path(path)) {
                (Availability::Everywhere, _) => continue,
                (Availability::DockerOnly, _) if has_submodules(path) => {
                    let inner = catalogue::modules().map(|(module, _)| module);
                    let inner: Vec<_> = inner.filter(|module| is_within(module, path)).collect();
                    format!(
                        "'{path}' {needs_docker}; without it, grant {}",
                        inner.join(" or ")
                    )
                }
                (Availability::DockerOnly, _) => format!("'{path}' {needs_docker}"),
                (_, Some(mistake)) if closest_path(path).is_some() && !path.contains('.') => {
                    format!("{mistake} A third-party package {needs_docker}")
                }
                (_, Some(mistake)) => mistake,
                (_, None) => {
                    format!("unknown module '{path}'; a third-party package {needs_docker}")
                }
            };
            return Err(AllowlistError::new(place.as_ref(), cause));
        }
        Ok(())
    }

    /// Entries that look like mistakes, but load: a module that a Docker image might have, or an
    /// `extends` that names a preset where a file has that name too.
    pub fn warnings(&self) -> Vec<String> {
        let describe = |entries: &Entries, mistake: fn(&str) -> Option<String>| -> Vec<String> {
            let unknown = entries
                .iter()
                .filter_map(|(name, place)| Some((mistake(name)?, place)));
            unknown
                .map(|(cause, place)| AllowlistError::new(place.as_ref(), cause).to_string())
                .collect()
        };
        let unknown_denial = |name: &str| {
            let meant = Some(name)
                .filter(|name| !is_known(name))
                .and_then(closest_name)?;
            Some(format!(
                "unknown builtin or module '{name}' in deny; did you mean '{meant}'?"
            ))
        };
        [
            Vec::from_iter(self.extends_warning.clone()),
            describe(&self.modules, unknown_path),
            describe(&self.denied_modules, unknown_denial),
        ]
        .concat()
    }
}

const NO_WILDCARD: &str = "; there are no wildcards: extend a preset, or list the names";

fn is_known(name: &str) -> bool {
    builtin_availability(name) != Availability::Unknown
        || path_availability(name) != Availability::Unknown
}

fn closest_name(name: &str) -> Option<String> {
    closest_builtin(name)
        .map(str::to_owned)
        .or_else(|| closest_path(name))
}

/// What is wrong with a path that is more likely a mistake than a third-party package.
fn unknown_path(path: &str) -> Option<String> {
    if path_availability(path) != Availability::Unknown {
        return None;
    }
    if builtin_availability(path) != Availability::Unknown {
        return Some(format!(
            "'{path}' is a builtin, not a module; grant it in `builtins`, or {}",
            EntryPoint::spell_grant(path, false)
        ));
    }
    let meant = closest_path(path);
    match ancestors(path).find(|outer| catalogue::module(outer).is_some()) {
        Some(module) => {
            let name = &path[module.len() + 1..];
            Some(format!(
                "the module {module} has no public name '{name}'{}",
                did_you_mean(meant)
            ))
        }
        None => meant.map(|meant| format!("unknown module '{path}'; did you mean '{meant}'?")),
    }
}

fn check_spelling(path: &str, place: Option<&Place>) -> Result<()> {
    if is_dotted_name(path) {
        return Ok(());
    }
    let corrected = path
        .trim()
        .trim_end_matches(['*', '.', '(', ')'])
        .replace('-', "_");
    let advice = match path {
        "*" => NO_WILDCARD.to_owned(),
        _ if path.contains(',') => "; give each name its own quotes".to_owned(),
        _ => did_you_mean(Some(corrected).filter(|corrected| is_dotted_name(corrected))),
    };
    Err(AllowlistError::new(
        place,
        format!("{} is not a Python name{advice}", quoted(path)),
    ))
}

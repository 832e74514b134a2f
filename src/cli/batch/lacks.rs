//! Counts the programs that failed and needed something that the allowlist or the level lacks.

use std::cmp::Reverse;

use serde::Serialize;

use crate::cli::terminal::one_line;
use crate::reply::excerpt;

/// Programs choose the names, so there could be any number of them, of any length.
const MAX_NAMES: usize = 1000;
const MAX_NAME_LENGTH: usize = 200;
const MAX_NAMES_SHOWN: usize = 30;
const MAX_HINTS_SHOWN: usize = 5;

#[derive(Default, Serialize)]
pub struct Lacks {
    #[serde(rename = "lacking")]
    programs: u64,
    /// What most programs needed is first.
    lacked: Vec<Lacked>,
}

#[derive(Serialize)]
struct Lacked {
    name: String,
    programs: u64,
    hint: String,
}

impl Lacks {
    /// The name and hint of each thing that one program lacked.
    pub fn add(&mut self, lacked: &[(&str, &str)]) {
        if lacked.is_empty() {
            return;
        }
        self.programs += 1;
        for (name, hint) in lacked {
            let name = excerpt::head(name, MAX_NAME_LENGTH);
            if let Some(known) = self.lacked.iter_mut().find(|it| it.name == name) {
                known.programs += 1;
                continue;
            }
            // The rarest gives way, so that one program's many names hide no common one.
            self.lacked.truncate(MAX_NAMES - 1);
            self.lacked.push(Lacked {
                name,
                programs: 1,
                hint: excerpt::head(hint, 5 * MAX_NAME_LENGTH),
            });
        }
        self.lacked.sort_by_key(|it| Reverse(it.programs));
    }

    pub fn warning(&self) -> Option<String> {
        let count = self.programs;
        let noun = if count == 1 { "program" } else { "programs" };
        let name = |it: &Lacked| format!("{} ({})", one_line(&it.name), it.programs);
        let mut names = Vec::from_iter(self.lacked.iter().take(MAX_NAMES_SHOWN).map(name));
        if self.lacked.len() > MAX_NAMES_SHOWN {
            names.push("and more".to_owned());
        }
        let hints = self.lacked.iter().take(MAX_HINTS_SHOWN);
        let hints = String::from_iter(hints.map(|it| format!("\n  {}", one_line(&it.hint))));
        (count > 0).then(|| {
            let names = names.join(", ");
            format!(
                "{count} {noun} failed, perhaps only for what this sandbox lacks: {names}{hints}"
            )
        })
    }
}

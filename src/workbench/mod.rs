//! Tools for the owner of an allowlist. Each returns plain data, which serialises to the JSON that
//! the command of the same name prints. [`describe`] and [`continuation`] serve a model's tool and
//! a prompt.
//!
//! ```
//! use snipbox::Allowlist;
//! use snipbox::workbench::{CheckOptions, Script, SuggestOptions, check, suggest};
//!
//! let scripts = [Script::new("root.py", "import math\nprint(math.sqrt(2))")];
//! let options = CheckOptions::new();
//! assert_eq!(check(&Allowlist::default(), &scripts, &options).findings[0].name, "math");
//!
//! let suggestion = suggest(&scripts, &SuggestOptions::new());
//! let suggested = Allowlist::from_toml(&suggestion.to_toml())?;
//! assert!(check(&suggested, &scripts, &options).findings.is_empty());
//! # Ok::<(), snipbox::AllowlistError>(())
//! ```

mod audit;
mod check;
mod checker;
mod continuation;
mod describe;
mod diff;
mod expectation;
mod findings;
mod junit;
mod library_imports;
mod misspelling;
mod needs;
mod parser;
mod script;
mod show;
mod suggest;
mod test;

pub use audit::{Audit, Exposure, Implication, audit};
pub use check::{CheckOptions, check};
pub use continuation::continuation;
pub use describe::describe;
pub use diff::{Change, ChangeKind, Diff, diff};
pub use expectation::Mismatch;
pub use findings::{Check, Finding, FindingKind};
pub use junit::junit;
pub use script::Script;
pub use show::{Entry, LimitEntry, Resolved, show};
pub use suggest::{SuggestOptions, Suggested, Suggestion, suggest};
pub use test::{CaseResult, TestOptions, TestReport, test};

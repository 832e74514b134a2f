//! Hints for exceptions that happen only because the image's Python is old.

use ruff_python_ast::PythonVersion;

use crate::allowlist::catalogue;
use crate::outcome::Exception;
use crate::parser::with_parsed;

/// The version of the embedded interpreter, and so of the catalogue and the parser.
const EMBEDDED_MINOR: u8 = 14;

/// A longer snippet gets no hint about its syntax, since it would be parsed after its run.
const MAX_SOURCE: usize = 256 << 10;

/// The standard modules that came after 3.9, and with which version.
const NEW_MODULES: [(&str, u8); 7] = [
    ("tomllib", 11),
    ("wsgiref.types", 11),
    ("dbm.sqlite3", 13),
    ("annotationlib", 14),
    ("compression", 14),
    ("concurrent.interpreters", 14),
    ("string.templatelib", 14),
];

/// An image's Python, if it is older than the embedded one.
pub(super) struct OldPython {
    minor: u8,
    /// The current run's snippet.
    code: String,
}

impl OldPython {
    pub fn new(minor: u8) -> Option<Self> {
        let code = String::new();
        (minor < EMBEDDED_MINOR).then_some(Self { minor, code })
    }

    pub fn begin_run(&mut self, code: &str) {
        self.code.clear();
        if code.len() <= MAX_SOURCE {
            self.code.push_str(code);
        }
    }

    pub fn hint(&self, exception: &Exception) -> Option<String> {
        let message = exception.message.as_str();
        let cause = match exception.type_name.as_str() {
            "SyntaxError" => self.new_syntax()?,
            "TypeError" if self.minor < 10 && is_union_of_types(message) => {
                "Joining types with | came with Python 3.10".to_owned()
            }
            "ModuleNotFoundError" | "ImportError" | "AttributeError" => self.new_name(message)?,
            _ => return None,
        };
        Some(format!(
            "The image has Python 3.{}. {cause}. Do without it, or choose a newer image, such as \
             python:3.{EMBEDDED_MINOR}-slim.",
            self.minor
        ))
    }

    fn new_syntax(&self) -> Option<String> {
        let version = PythonVersion::from((3, self.minor));
        let first = with_parsed(&self.code, version, |parsed| {
            let too_new = parsed.unsupported_syntax_errors().first();
            too_new
                .filter(|_| parsed.errors().is_empty())
                .map(ToString::to_string)
        });
        first.ok()?
    }

    fn new_name(&self, message: &str) -> Option<String> {
        let (module, member) = match message.splitn(5, '\'').collect::<Vec<_>>()[..] {
            ["No module named ", module, ..] => (module, None),
            ["cannot import name ", member, " from ", module, _]
            | ["module ", module, " has no attribute ", member, _] => (module, Some(member)),
            _ => return None,
        };
        let path = member.map_or(module.to_owned(), |member| format!("{module}.{member}"));
        if let Some((_, minor)) = NEW_MODULES.iter().find(|(name, _)| *name == path) {
            return (self.minor < *minor).then(|| format!("{path} came with Python 3.{minor}"));
        }
        let (known, member) = (catalogue::module(module)?, member?);
        let exists = known.provided.contains(&member) || known.docker_only.contains(&member);
        exists.then(|| format!("{path} came with a later version"))
    }
}

fn is_union_of_types(message: &str) -> bool {
    let operands = message.strip_prefix("unsupported operand type(s) for |: ");
    operands.is_some_and(|operands| {
        ["'type'", "GenericAlias'", "Meta'"]
            .iter()
            .any(|kind| operands.contains(kind))
    })
}

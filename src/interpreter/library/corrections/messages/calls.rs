//! Rewords the error of a native function that is called with too many arguments, too few, or an
//! unknown keyword.
//!
//! RustPython has one wording for all. CPython's depends on the function's signature.

use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::{parts, spelling, wording};
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::slot_wrapper;

slot_wrapper!(call, one, |function: &PyObject, arguments: FuncArgs; vm, original| -> PyObjectRef {
    let (count, keywords) = (arguments.args.len(), arguments.kwargs.len());
    original(function, arguments, vm).inspect_err(|error| reword(error, function, count, keywords, vm))
});
slot_wrapper!(vectorcall, one, |function: &PyObject, arguments: Vec<PyObjectRef>, count: usize, keywords: Option<&[PyObjectRef]>; vm, original| -> PyObjectRef {
    original(function, arguments, count, keywords, vm)
        .inspect_err(|error| reword(error, function, count, keywords.map_or(0, <[_]>::len), vm))
});

#[cold]
pub fn reword(
    error: &PyBaseExceptionRef,
    function: &PyObject,
    count: usize,
    keywords: usize,
    vm: &VirtualMachine,
) {
    let better = || {
        error
            .class()
            .is(vm.ctx.exceptions.type_error)
            .then_some(())?;
        let message = super::of_fresh(error)?;
        let is_unbound = function.class().is(vm.ctx.types.method_descriptor_type);
        let count = count.checked_sub(is_unbound.into())?;
        let signature = Signature::of(function, vm)?;
        if ["get", "pop", "setdefault", "fromkeys"].contains(&&*signature.name) {
            wording::reword_unhashable_key(error, vm);
        }
        signature.complaint(&message, count, keywords)
    };
    if let Some(message) = better() {
        super::replace(error, message, vm);
    }
}

#[derive(Default)]
struct Signature {
    name: String,
    /// As in `list.append` or `math.sqrt`.
    full_name: String,
    required: usize,
    positional: usize,
    /// The number of positional-only parameters.
    unnamed: usize,
    keywords: Vec<String>,
    takes_any_count: bool,
    takes_any_keyword: bool,
}

impl Signature {
    fn of(function: &PyObject, vm: &VirtualMachine) -> Option<Self> {
        let field = |name: &'static str| text::of(&*function.get_attr(name, vm).ok()?);
        let (text, qualified) = (field("__text_signature__")?, field("__qualname__")?);
        let mut signature = Self {
            name: field("__name__")?,
            full_name: match field("__module__").filter(|module| module != "builtins") {
                Some(module) => format!("{module}.{qualified}"),
                None => qualified,
            },
            ..Self::default()
        };
        let mut is_positional = true;
        for parameter in text.strip_prefix('(')?.strip_suffix(')')?.split(", ") {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            match name {
                "/" => signature.unnamed = std::mem::take(&mut signature.keywords).len(),
                _ if name.is_empty() || name.starts_with('$') => {}
                _ if name.starts_with("**") => signature.takes_any_keyword = true,
                _ if name.starts_with('*') => {
                    (is_positional, signature.takes_any_count) = (false, name != "*");
                }
                _ => {
                    signature.keywords.push(name.to_owned());
                    signature.positional += usize::from(is_positional);
                    signature.required += usize::from(is_positional && default.is_empty());
                }
            }
        }
        Some(signature)
    }

    fn complaint(&self, message: &str, count: usize, keywords: usize) -> Option<String> {
        let (name, full_name) = (&self.name, &self.full_name);
        if self.keywords.is_empty() && !self.takes_any_keyword {
            let takes = match (self.required, self.positional, self.takes_any_count) {
                _ if keywords > 0 => {
                    return Some(format!("{full_name}() takes no keyword arguments"));
                }
                (0, 0, false) if count != 0 => "no arguments",
                (1, 1, false) if count != 1 => "exactly one argument",
                _ => return None,
            };
            return Some(format!("{full_name}() takes {takes} ({count} given)"));
        }
        if let Some([callee, wrong]) =
            parts("{}() got an unexpected keyword argument '{}'", message).as_deref()
            && callee == name
        {
            return Some(self.unexpected(wrong, count));
        }
        // `sorted` counts its arguments, and leaves the keywords to `sort`.
        if name == "sorted" || self.takes_any_count || self.takes_any_keyword {
            return None;
        }
        let most = self.unnamed + self.keywords.len();
        let least = self.required.min(self.unnamed);
        let (bound, limit, kind) = if count + keywords > most {
            ("at most", most, "")
        } else if count > self.positional && self.positional == 0 {
            return Some(format!("{name}() takes no positional arguments"));
        } else if count > self.positional {
            let is_exact = self.required == self.positional;
            (
                if is_exact { "exactly" } else { "at most" },
                self.positional,
                "positional ",
            )
        } else if count < least {
            let is_exact = least == self.positional;
            (
                if is_exact { "exactly" } else { "at least" },
                least,
                "positional ",
            )
        } else {
            return None;
        };
        let given = if kind.is_empty() {
            count + keywords
        } else {
            count
        };
        let plural = if limit == 1 { "" } else { "s" };
        Some(format!(
            "{name}() takes {bound} {limit} {kind}argument{plural} ({given} given)"
        ))
    }

    fn unexpected(&self, wrong: &str, count: usize) -> String {
        let name = if self.name == "sorted" {
            "sort"
        } else {
            &self.name
        };
        let index = self.keywords.iter().position(|keyword| keyword == wrong);
        match index.map(|index| self.unnamed + index + 1) {
            Some(position) if position <= count => {
                format!("argument for {name}() given by name ('{wrong}') and position ({position})")
            }
            _ => spelling::unexpected_keyword(name, wrong, &self.keywords),
        }
    }
}

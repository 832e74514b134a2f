//! `_csv.Dialect`: the special characters and quoting rules of one kind of CSV file.

use rustpython_vm::builtins::{PyBaseExceptionRef, PyInt, PyStr, PyTypeRef};
use rustpython_vm::common::wtf8::{CodePoint, Wtf8Buf};
use rustpython_vm::function::{FuncArgs, OptionalArg};
use rustpython_vm::{FromArgs, Py, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::library::loader::Library;
use crate::interpreter::vm::engine_local::EngineLocal;

#[derive(Debug)]
pub struct Dialect {
    pub(super) delimiter: CodePoint,
    pub(super) quote: Option<CodePoint>,
    pub(super) escape: Option<CodePoint>,
    pub(super) line_end: Wtf8Buf,
    pub(super) quoting: Quoting,
    pub(super) doubles_quotes: bool,
    pub(super) skips_spaces: bool,
    pub(super) is_strict: bool,
}

/// In the order of the `QUOTE_` constants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Quoting {
    Minimal,
    All,
    NonNumeric,
    Never,
    Strings,
    NotNull,
}

impl Quoting {
    /// Whether an empty field without quotes stands for `None`.
    pub fn tells_none(self) -> bool {
        matches!(self, Self::Strings | Self::NotNull)
    }
}

native_class!(
    Dialect,
    ClassBuilder::new("_csv.Dialect", define).constructor(new)
);

/// A `csv.Error`.
pub(super) fn error(message: impl Into<Wtf8Buf>, vm: &VirtualMachine) -> PyBaseExceptionRef {
    let class = Library::of(vm).and_then(|it| it.load("_csv", vm)?.get_attr("Error", vm));
    let class = class.and_then(|class| class.try_into_value(vm));
    class.map_or_else(
        |failure| failure,
        |class| vm.new_exception_msg(class, message.into()),
    )
}

fn define(class: Members) {
    type It = Py<Dialect>;
    class.getter("delimiter", |it: &It, _| Wtf8Buf::from(it.delimiter));
    class.getter("quotechar", |it: &It, _| it.quote.map(Wtf8Buf::from));
    class.getter("escapechar", |it: &It, _| it.escape.map(Wtf8Buf::from));
    class.getter("lineterminator", |it: &It, _| it.line_end.clone());
    class.getter("quoting", |it: &It, _| it.quoting as u8);
    class.getter("doublequote", |it: &It, _| it.doubles_quotes);
    class.getter("skipinitialspace", |it: &It, _| it.skips_spaces);
    class.getter("strict", |it: &It, _| it.is_strict);
}

#[derive(FromArgs)]
struct Options {
    #[pyarg(any, optional)]
    dialect: OptionalArg,
    #[pyarg(named, optional)]
    delimiter: OptionalArg,
    #[pyarg(named, optional)]
    doublequote: OptionalArg,
    #[pyarg(named, optional)]
    escapechar: OptionalArg,
    #[pyarg(named, optional)]
    lineterminator: OptionalArg,
    #[pyarg(named, optional)]
    quotechar: OptionalArg,
    #[pyarg(named, optional)]
    quoting: OptionalArg,
    #[pyarg(named, optional)]
    skipinitialspace: OptionalArg,
    #[pyarg(named, optional)]
    strict: OptionalArg,
}

fn new(_: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let options: Options = arguments.bind(vm)?;
    let settings = Settings {
        base: options.dialect.into_option(),
        vm,
    };
    let delimiter = settings.character("delimiter", options.delimiter, Some(','))?;
    let doubles_quotes = settings.flag("doublequote", options.doublequote, true)?;
    let escape = settings.character("escapechar", options.escapechar, None)?;
    let line_end = settings.line_end(options.lineterminator)?;
    let quote = settings.character("quotechar", options.quotechar, Some('"'))?;
    let unless_given = quote.map_or(Quoting::Never, |_| Quoting::Minimal);
    let dialect = Dialect {
        delimiter: delimiter.unwrap_or(','.into()),
        quote,
        escape,
        line_end,
        quoting: settings.quoting(options.quoting)?.unwrap_or(unless_given),
        doubles_quotes,
        skips_spaces: settings.flag("skipinitialspace", options.skipinitialspace, false)?,
        is_strict: settings.flag("strict", options.strict, false)?,
    };
    if dialect.quote.is_none() && dialect.quoting != Quoting::Never {
        return Err(vm.new_type_error("quotechar must be set if quoting enabled"));
    }
    match dialect.clash() {
        Some(names) => Err(vm.new_value_error(format!("bad {names} value"))),
        None => Ok(dialect.into_pyobject(vm)),
    }
}

impl Dialect {
    /// Names the settings whose characters a reader could not tell from each other, or from a
    /// line's end.
    fn clash(&self) -> Option<String> {
        let all = [
            ("delimiter", Some(self.delimiter)),
            ("escapechar", self.escape),
            ("quotechar", self.quote),
        ];
        let set: Vec<_> = all
            .into_iter()
            .filter_map(|(name, it)| Some((name, it?)))
            .collect();
        for &(name, character) in &set {
            let is_skipped = character == ' ' && self.skips_spaces && name != "delimiter";
            if character == '\r' || character == '\n' || is_skipped {
                return Some(name.to_owned());
            } else if self.line_end.contains_code_point(character) {
                return Some(format!("{name} or lineterminator"));
            }
        }
        set.iter()
            .enumerate()
            .find_map(|(index, (name, character))| {
                let (other, _) = set[index + 1..]
                    .iter()
                    .find(|(_, other)| other == character)?;
                Some(format!("{name} or {other}"))
            })
    }
}

/// Reads each setting from its keyword, or else from the base dialect.
struct Settings<'a> {
    base: Option<PyObjectRef>,
    vm: &'a VirtualMachine,
}

impl Settings<'_> {
    fn get(&self, name: &'static str, given: OptionalArg) -> PyResult<Option<PyObjectRef>> {
        match (given.into_option(), &self.base) {
            (None, Some(base)) => self.vm.get_attribute_opt(base, name),
            (given, _) => Ok(given),
        }
    }

    fn refuse<T>(&self, name: &str, wanted: String) -> PyResult<T> {
        Err(self
            .vm
            .new_type_error(format!("\"{name}\" must be {wanted}")))
    }

    fn flag(&self, name: &'static str, given: OptionalArg, default: bool) -> PyResult<bool> {
        self.get(name, given)?
            .map_or(Ok(default), |it| it.try_to_bool(self.vm))
    }

    fn character(
        &self,
        name: &'static str,
        given: OptionalArg,
        default: Option<char>,
    ) -> PyResult<Option<CodePoint>> {
        let Some(value) = self.get(name, given)? else {
            return Ok(default.map(CodePoint::from));
        };
        let is_optional = name != "delimiter";
        let found = match value.downcast_ref::<PyStr>() {
            Some(text) if text.char_len() == 1 => return Ok(text.as_wtf8().code_points().next()),
            Some(text) => format!("a string of length {}", text.char_len()),
            None if is_optional && self.vm.is_none(&value) => return Ok(None),
            None => value.class().slot_name().to_string(),
        };
        let or_none = if is_optional { " or None" } else { "" };
        self.refuse(name, format!("a unicode character{or_none}, not {found}"))
    }

    fn line_end(&self, given: OptionalArg) -> PyResult<Wtf8Buf> {
        let Some(value) = self.get("lineterminator", given)? else {
            return Ok("\r\n".into());
        };
        match value.downcast_ref::<PyStr>() {
            Some(text) => Ok(text.as_wtf8().to_owned()),
            None => self.refuse(
                "lineterminator",
                format!("a string, not {}", value.class().slot_name()),
            ),
        }
    }

    fn quoting(&self, given: OptionalArg) -> PyResult<Option<Quoting>> {
        use Quoting::*;
        let Some(value) = self.get("quoting", given)? else {
            return Ok(None);
        };
        let Some(number) = value.downcast_ref_if_exact::<PyInt>(self.vm) else {
            return self.refuse("quoting", "an integer".into());
        };
        let index = usize::try_from(number.as_bigint()).unwrap_or(usize::MAX);
        match [Minimal, All, NonNumeric, Never, Strings, NotNull].get(index) {
            None => Err(self.vm.new_type_error("bad \"quoting\" value")),
            found => Ok(found.copied()),
        }
    }
}

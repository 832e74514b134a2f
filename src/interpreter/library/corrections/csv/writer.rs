//! Turns rows into lines.

use rustpython_vm::builtins::{PyStr, PyTypeRef};
use rustpython_vm::common::wtf8::{CodePoint, Wtf8, Wtf8Buf};
use rustpython_vm::function::{ArgIterable, FuncArgs};
use rustpython_vm::protocol::PyNumber;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::dialect::{Dialect, Quoting, error};
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::limits::memory::reserve;

#[derive(Debug)]
pub struct Writer {
    write: PyObjectRef,
    dialect: PyRef<Dialect>,
}

native_class!(
    Writer,
    ClassBuilder::new("_csv.writer", define).constructor(new),
    holds | it | [&it.write]
);

fn define(class: Members) {
    class.method("writerow", write_row);
    class.method("writerows", write_rows);
    class.getter("dialect", |it: &Py<Writer>, _| it.dialect.clone());
}

fn new(_: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let (file, dialect): (PyObjectRef, _) = arguments.bind(vm)?;
    match vm
        .get_attribute_opt(&file, "write")?
        .filter(|it| it.is_callable())
    {
        Some(write) => Ok(Writer { write, dialect }.into_pyobject(vm)),
        None => Err(vm.new_type_error("argument 1 must have a \"write\" method")),
    }
}

fn write_rows(writer: &Py<Writer>, rows: ArgIterable, vm: &VirtualMachine) -> PyResult<()> {
    rows.iter(vm)?
        .try_for_each(|row| write_row(writer, row?, vm).map(drop))
}

fn write_row(writer: &Py<Writer>, row: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    let dialect: &Dialect = &writer.dialect;
    let fields = row.get_iter(vm).map_err(|failure| {
        match failure.fast_isinstance(vm.ctx.exceptions.type_error) {
            true => error(
                format!("iterable expected, not {}", row.class().slot_name()),
                vm,
            ),
            false => failure,
        }
    })?;
    let (mut line, mut last) = (Wtf8Buf::new(), None);
    for field in fields.iter::<PyObjectRef>(vm)? {
        if last.is_some() {
            line.push(dialect.delimiter);
        }
        dialect.add_field(last.insert(field?), &mut line, vm)?;
    }
    // An empty line would be read as no field at all.
    if let Some(only) = last.filter(|_| line.is_empty()) {
        dialect.require_quotable(&only, "single empty field record must be quoted", vm)?;
        line.extend(dialect.quote.into_iter().chain(dialect.quote));
    }
    line.push_wtf8(&dialect.line_end);
    writer.write.call((line,), vm)
}

impl Dialect {
    fn add_field(&self, field: &PyObject, line: &mut Wtf8Buf, vm: &VirtualMachine) -> PyResult<()> {
        let text = match field.downcast_ref::<PyStr>() {
            Some(text) => text.to_owned(),
            None if vm.is_none(field) => vm.ctx.empty_str.to_owned(),
            None => field.str(vm)?,
        };
        let text = text.as_wtf8();
        reserve(text.len() as u64, vm)?;
        let mut is_quoted = match self.quoting {
            Quoting::All => true,
            Quoting::NonNumeric => !PyNumber::check(field),
            Quoting::Strings => field.downcastable::<PyStr>(),
            Quoting::NotNull => !vm.is_none(field),
            Quoting::Minimal | Quoting::Never => false,
        };
        if text.is_empty() && self.delimiter == ' ' && self.skips_spaces {
            let rule =
                "empty field must be quoted if delimiter is a space and skipinitialspace is true";
            self.require_quotable(field, rule, vm)?;
            is_quoted = true;
        }
        is_quoted |= text
            .code_points()
            .any(|it| self.is_special(it) && !self.needs_escape(it));
        let quote = self.quote.filter(|_| is_quoted);
        line.extend(quote);
        self.add_text(text, line, vm)?;
        line.extend(quote);
        Ok(())
    }

    fn add_text(&self, text: &Wtf8, line: &mut Wtf8Buf, vm: &VirtualMachine) -> PyResult<()> {
        for character in text.code_points() {
            if self.needs_escape(character) {
                let missing = || error("need to escape, but no escapechar set", vm);
                line.push(self.escape.ok_or_else(missing)?);
            } else if Some(character) == self.quote {
                line.push(character);
            }
            line.push(character);
        }
        Ok(())
    }

    fn is_special(&self, character: CodePoint) -> bool {
        [Some(self.delimiter), self.escape, self.quote].contains(&Some(character))
            || character == '\n'
            || character == '\r'
            || self.line_end.code_points().any(|it| it == character)
    }

    fn needs_escape(&self, character: CodePoint) -> bool {
        match self.quoting {
            Quoting::Never => self.is_special(character),
            _ if Some(character) == self.quote => !self.doubles_quotes,
            _ => Some(character) == self.escape,
        }
    }

    fn require_quotable(&self, field: &PyObject, rule: &str, vm: &VirtualMachine) -> PyResult<()> {
        match self.quoting == Quoting::Never || (self.quoting.tells_none() && vm.is_none(field)) {
            true => Err(error(rule, vm)),
            false => Ok(()),
        }
    }
}

//! Turns lines into rows.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustpython_vm::builtins::{PyListRef, PyStr, PyTypeRef, parse_float_from_string};
use rustpython_vm::common::wtf8::{CodePoint, Wtf8Buf};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::dialect::{Dialect, Quoting, error};
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::limits::stop::checkpoint;

#[derive(Debug)]
pub struct Reader {
    lines: PyIter,
    dialect: PyRef<Dialect>,
    /// A list of one item: the limit on a field's length, which may change between rows.
    limit: PyListRef,
    lines_read: AtomicUsize,
}

native_class!(
    Reader,
    ClassBuilder::new("_csv.reader", define).constructor(new),
    holds | it | [it.lines.as_object(), it.limit.as_object()]
);

fn define(class: Members) {
    class.slots().iter.store(Some(|reader, _| Ok(reader)));
    class.slots().iternext.store(Some(next));
    class.getter("dialect", |it: &Py<Reader>, _| it.dialect.clone());
    class.getter("line_num", |it: &Py<Reader>, _| it.lines_read.load(Relaxed));
}

fn new(_: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let (lines, dialect, limit) = arguments.bind(vm)?;
    let lines_read = AtomicUsize::new(0);
    Ok(Reader {
        lines,
        dialect,
        limit,
        lines_read,
    }
    .into_pyobject(vm))
}

fn next(reader: &PyObject, vm: &VirtualMachine) -> PyResult<PyIterReturn> {
    let reader = reader.try_downcast_ref::<Reader>(vm)?;
    let limit = reader.limit.borrow_vec().first().cloned();
    let mut row = Row {
        dialect: &reader.dialect,
        limit: limit.map_or(Ok(isize::MAX), |limit| limit.try_into_value(vm))?,
        state: State::RowStart,
        fields: Vec::new(),
        field: Field::default(),
        vm,
    };
    while let PyIterReturn::Return(line) = reader.lines.next(vm)? {
        let Some(line) = line.downcast_ref::<PyStr>() else {
            let found = line.class().slot_name();
            let advice = "(the file should be opened in text mode)";
            return Err(error(
                format!("iterator should return strings, not {found} {advice}"),
                vm,
            ));
        };
        reader.lines_read.fetch_add(1, Relaxed);
        line.as_wtf8()
            .code_points()
            .try_for_each(|it| row.take(Some(it)))?;
        row.take(None)?;
        if row.state == State::RowStart {
            return Ok(PyIterReturn::Return(vm.new_pyobj(row.fields)));
        }
    }
    if row.field.length == 0 && row.state != State::Quoted {
        return Ok(PyIterReturn::StopIteration(None));
    } else if reader.dialect.is_strict {
        return Err(error("unexpected end of data", vm));
    }
    row.end_field(State::RowStart)?;
    Ok(PyIterReturn::Return(vm.new_pyobj(row.fields)))
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    RowStart,
    FieldStart,
    Plain,
    Escape,
    /// After a line's end that was escaped, and so does not end the row.
    Continued,
    Quoted,
    QuotedEscape,
    /// After a quote that ends the field, unless it is doubled.
    Quote,
    LineEnd,
}

#[derive(Default)]
struct Field {
    text: Wtf8Buf,
    length: isize,
    is_quoted: bool,
}

struct Row<'a> {
    dialect: &'a Dialect,
    limit: isize,
    state: State,
    fields: Vec<PyObjectRef>,
    field: Field,
    vm: &'a VirtualMachine,
}

impl Row<'_> {
    /// Consumes a character, or `None` at the end of a line's text.
    fn take(&mut self, next: Option<CodePoint>) -> PyResult<()> {
        use State::*;
        let dialect = self.dialect;
        let Some(character) = next else {
            return match self.state {
                RowStart | LineEnd => self.go(RowStart),
                FieldStart | Plain | Quote => self.end_field(RowStart),
                Escape => self.add('\n'.into(), Plain),
                QuotedEscape => self.add('\n'.into(), Quoted),
                Continued | Quoted => Ok(()),
            };
        };
        let ends_line = character == '\n' || character == '\r';
        let is_quote = next == dialect.quote && dialect.quoting != Quoting::Never;
        match self.state {
            Escape => self.add(character, if ends_line { Continued } else { Plain }),
            QuotedEscape => self.add(character, Quoted),
            Quoted if next == dialect.escape => self.go(QuotedEscape),
            Quoted if is_quote => self.go(if dialect.doubles_quotes { Quote } else { Plain }),
            Quoted => self.add(character, Quoted),
            RowStart | LineEnd if ends_line => self.go(LineEnd),
            LineEnd => Err(error(
                "new-line character seen in unquoted field - do you need to open the file with newline=''?",
                self.vm,
            )),
            _ if ends_line => self.end_field(LineEnd),
            RowStart | FieldStart if is_quote => {
                self.field.is_quoted = true;
                self.go(Quoted)
            }
            RowStart | FieldStart if character == ' ' && dialect.skips_spaces => {
                self.go(FieldStart)
            }
            _ if character == dialect.delimiter => self.end_field(FieldStart),
            Quote if is_quote => self.add(character, Quoted),
            Quote if dialect.is_strict => {
                let quote = dialect.quote.unwrap_or(character);
                Err(error(
                    format!("'{}' expected after '{quote}'", dialect.delimiter),
                    self.vm,
                ))
            }
            _ if next == dialect.escape && self.state != Quote => self.go(Escape),
            Continued => self.add(character, Continued),
            _ => self.add(character, Plain),
        }
    }

    fn go(&mut self, state: State) -> PyResult<()> {
        self.state = state;
        Ok(())
    }

    fn add(&mut self, character: CodePoint, then: State) -> PyResult<()> {
        if self.field.length >= self.limit {
            return Err(error(
                format!("field larger than field limit ({})", self.limit),
                self.vm,
            ));
        }
        self.field.text.push(character);
        self.field.length += 1;
        self.go(then)
    }

    fn end_field(&mut self, then: State) -> PyResult<()> {
        let (vm, quoting) = (self.vm, self.dialect.quoting);
        checkpoint(vm)?;
        let text: PyObjectRef = vm.ctx.new_str(&*self.field.text).into();
        let reads_numbers = matches!(quoting, Quoting::NonNumeric | Quoting::Strings);
        self.fields
            .push(match (self.field.is_quoted, self.field.length) {
                (false, 0) if quoting.tells_none() => vm.ctx.none(),
                (false, 1..) if reads_numbers => vm.new_pyobj(parse_float_from_string(&text, vm)?),
                _ => text,
            });
        self.field.text.clear();
        (self.field.length, self.field.is_quoted) = (0, false);
        self.go(then)
    }
}

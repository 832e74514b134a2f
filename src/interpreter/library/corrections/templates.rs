//! `str.format` and `str.format_map`, which fill each field in as they come to it.
//!
//! RustPython reads the whole template first, and so raises another exception than CPython for one
//! that has two faults.

use rustpython_vm::builtins::{PyStr, PyStrRef};
use rustpython_vm::common::wtf8::{Wtf8, Wtf8Buf};
use rustpython_vm::function::{FuncArgs, KwArgs};
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::limits::memory::reserve;
use crate::interpreter::vm::wrappers::Original;

pub fn format(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match arguments.args.split_first() {
        Some((template, values)) => {
            Filler::fill(template, Values::Given(values, &arguments.kwargs), vm)
        }
        None => original(arguments),
    }
}

pub fn format_map(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    match (&arguments.args[..], arguments.kwargs.is_empty()) {
        ([template, mapping], true) => Filler::fill(template, Values::Mapping(mapping), vm),
        _ => original(arguments),
    }
}

#[derive(Clone, Copy)]
enum Values<'a> {
    Given(&'a [PyObjectRef], &'a KwArgs),
    Mapping(&'a PyObjectRef),
}

#[derive(Clone, Copy)]
enum Numbering {
    Undecided,
    Automatic { next: usize },
    Manual,
}

struct Filler<'a> {
    values: Values<'a>,
    numbering: Numbering,
    vm: &'a VirtualMachine,
}

struct Field<'a> {
    name: &'a Wtf8,
    conversion: Option<char>,
    specification: &'a Wtf8,
}

impl<'a> Filler<'a> {
    fn fill(template: &PyObjectRef, values: Values<'a>, vm: &'a VirtualMachine) -> PyResult {
        const LEVELS: usize = 2;
        let numbering = Numbering::Undecided;
        let mut filler = Self {
            values,
            numbering,
            vm,
        };
        let template = template.try_downcast_ref::<PyStr>(vm)?.as_wtf8();
        Ok(vm.new_pyobj(filler.expand(template, LEVELS)?))
    }

    fn refuse<T>(&self, message: &str) -> PyResult<T> {
        Err(self.vm.new_value_error(message))
    }

    fn expand(&mut self, mut template: &Wtf8, levels: usize) -> PyResult<Wtf8Buf> {
        if levels == 0 {
            return self.refuse("Max string recursion exceeded");
        }
        let mut filled = Wtf8Buf::with_capacity(template.len() + 16);
        while let Some(at) = memchr::memchr2(b'{', b'}', template.as_bytes()) {
            filled.push_wtf8(&template[..at]);
            template = match template.as_bytes()[at..] {
                [brace, next, ..] if brace == next => {
                    filled.push_char(brace.into());
                    &template[at + 2..]
                }
                [b'}', ..] => return self.refuse("Single '}' encountered in format string"),
                [_] => return self.refuse("Single '{' encountered in format string"),
                _ => {
                    let (field, rest) = self.field(&template[at + 1..])?;
                    let text = self.render(&field, levels)?;
                    reserve(text.as_bytes().len() as u64, self.vm)?;
                    filled.push_wtf8(text.as_wtf8());
                    rest
                }
            };
        }
        filled.push_wtf8(template);
        Ok(filled)
    }

    /// Parses the field that `text` starts with, just after its `{`. Also returns the text after
    /// the field.
    fn field<'t>(&self, text: &'t Wtf8) -> PyResult<(Field<'t>, &'t Wtf8)> {
        let (bytes, mut at) = (text.as_bytes(), 0);
        loop {
            match bytes.get(at) {
                Some(b'}' | b':' | b'!') => break,
                Some(b'{') => return self.refuse("unexpected '{' in field name"),
                Some(b'[') => at += memchr::memchr(b']', &bytes[at..]).unwrap_or(bytes.len()),
                Some(_) => at += 1,
                None => return self.refuse("expected '}' before end of string"),
            }
        }
        let (name, mut conversion) = (&text[..at], None);
        if bytes[at] == b'!' {
            let Some(letter) = text[at + 1..].code_points().next() else {
                return self.refuse("end of string while looking for conversion specifier");
            };
            (conversion, at) = (Some(letter.to_char_lossy()), at + 1 + letter.len_wtf8());
            if !matches!(bytes.get(at), None | Some(b'}' | b':')) {
                return self.refuse("expected ':' after conversion specifier");
            }
        }
        let start = at + usize::from(bytes.get(at) == Some(&b':'));
        let mut depth = 1;
        let length = bytes[start..].iter().position(|byte| {
            depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
            depth == 0
        });
        let Some(length) = length else {
            return self.refuse("unmatched '{' in format spec");
        };
        let specification = &text[start..start + length];
        Ok((
            Field {
                name,
                conversion,
                specification,
            },
            &text[start + length + 1..],
        ))
    }

    fn render(&mut self, field: &Field<'_>, levels: usize) -> PyResult<PyStrRef> {
        let (vm, value) = (self.vm, self.value(field.name)?);
        let value = match field.conversion {
            None => value,
            Some('s') => value.str(vm)?.into(),
            Some('r') => value.repr(vm)?.into(),
            Some('a') => vm.new_pyobj(value.ascii(vm)?),
            Some(letter @ '!'..='~') => {
                return self.refuse(&format!("Unknown conversion specifier {letter}"));
            }
            Some(other) => {
                return self.refuse(&format!(
                    "Unknown conversion specifier \\x{:x}",
                    u32::from(other)
                ));
            }
        };
        let specification = match field.specification {
            text if text.is_empty() => vm.ctx.empty_str.to_owned(),
            text if text.as_bytes().contains(&b'{') => {
                vm.ctx.new_str(self.expand(text, levels - 1)?)
            }
            text => vm.ctx.new_str(text),
        };
        vm.format(&value, specification)
    }

    fn value(&mut self, name: &Wtf8) -> PyResult {
        let vm = self.vm;
        let (first, mut rest) = split_name(name);
        let mut value = self.first_value(first)?;
        while let Some(&step) = rest.as_bytes().first() {
            let part;
            (part, rest) = match (step, memchr::memchr(b']', rest.as_bytes())) {
                (b'.', _) => split_name(&rest[1..]),
                (b'[', Some(end)) => (&rest[1..end], &rest[end + 1..]),
                (b'[', None) => return self.refuse("Missing ']' in format string"),
                _ => {
                    return self.refuse("Only '.' or '[' may follow ']' in format field specifier");
                }
            };
            value = if part.is_empty() {
                return self.refuse("Empty attribute in format string");
            } else if step == b'.' {
                value.get_attr(&vm.ctx.new_str(part), vm)?
            } else {
                let key = self
                    .number(part)?
                    .map_or_else(|| vm.ctx.new_str(part).into(), |it| vm.new_pyobj(it));
                value.get_item(&*key, vm)?
            };
        }
        Ok(value)
    }

    fn first_value(&mut self, name: &Wtf8) -> PyResult {
        let vm = self.vm;
        let index = match (self.number(name)?, self.numbering) {
            (None, _) if !name.is_empty() => {
                let key = || PyObjectRef::from(vm.ctx.new_str(name));
                return match self.values {
                    Values::Given(_, named) => (**named)
                        .get(name)
                        .cloned()
                        .ok_or_else(|| vm.new_key_error(key())),
                    Values::Mapping(mapping) => mapping.get_item(&*key(), vm),
                };
            }
            (None, Numbering::Manual) => {
                return self.refuse(
                    "cannot switch from manual field specification to automatic field numbering",
                );
            }
            (Some(_), Numbering::Automatic { .. }) => {
                return self.refuse(
                    "cannot switch from automatic field numbering to manual field specification",
                );
            }
            (None, Numbering::Automatic { next }) => next,
            (None, Numbering::Undecided) => 0,
            (Some(index), _) => index,
        };
        self.numbering = match name.is_empty() {
            true => Numbering::Automatic { next: index + 1 },
            false => Numbering::Manual,
        };
        let Values::Given(values, _) = self.values else {
            return self.refuse("Format string contains positional fields");
        };
        values.get(index).cloned().ok_or_else(|| {
            vm.new_index_error(format!(
                "Replacement index {index} out of range for positional args tuple"
            ))
        })
    }

    fn number(&self, text: &Wtf8) -> PyResult<Option<usize>> {
        if text.is_empty() || !text.as_bytes().iter().all(u8::is_ascii_digit) {
            return Ok(None);
        }
        match text.to_string_lossy().parse::<isize>() {
            Ok(number) => Ok(Some(number.unsigned_abs())),
            Err(_) => self.refuse("Too many decimal digits in format string"),
        }
    }
}

fn split_name(name: &Wtf8) -> (&Wtf8, &Wtf8) {
    let end = memchr::memchr2(b'.', b'[', name.as_bytes()).unwrap_or(name.len());
    (&name[..end], &name[end..])
}

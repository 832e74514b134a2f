//! Turns an exception into plain data, with a traceback of the snippet's own frames.

use std::fmt::Write;

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyBaseException, PyInt, PyList, PyTuple};
use rustpython_vm::{AsObject, Py, PyObject, VirtualMachine};

use super::namespace::Namespace;
use super::suggestions;
use crate::interpreter::compile::Source;
use crate::interpreter::environment::host::report_exit;
use crate::interpreter::guards;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::frames::entries;
use crate::interpreter::vm::text;
use crate::outcome::Exception;
use crate::request::Ending;
use crate::value::Value;

/// A snippet chooses the texts in a traceback, and they do not count toward `max_output`.
const MAX_MESSAGE: usize = 16 << 10;
const MAX_SOURCE_LINE: usize = 500;
/// Of a long traceback, this many frames are shown at each end.
const FRAMES_AT_EACH_END: usize = 30;
/// The most causes, contexts and members of exception groups that one traceback shows.
const MAX_RELATED: usize = 16;

pub fn ending(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Ending {
    match exit_code(raised, vm).inspect(|code| report_exit(*code)) == Some(0) {
        true => Ending::Finished(Value::None),
        false => Ending::Raised {
            exception: Box::new(with_sources(|sources| exception(raised, sources, vm))),
            denial: guards::denial_behind(raised, vm),
        },
    }
}

fn with_sources<T>(read: impl FnOnce(&[Source]) -> T) -> T {
    match Namespace::current() {
        Some(namespace) => read(&namespace.sources.borrow()),
        None => read(&[]),
    }
}

fn exception(raised: &Py<PyBaseException>, sources: &[Source], vm: &VirtualMachine) -> Exception {
    let current = sources.last().map(|source| source.path.as_str());
    let mut locations = locations(raised, sources, vm)
        .into_iter()
        .chain(syntax_location(raised, vm));
    let location = locations.rfind(|location| Some(location.path.as_str()) == current);
    Exception {
        type_name: clip(raised.class().name().to_string(), MAX_SOURCE_LINE),
        message: message(raised, vm),
        line: location
            .as_ref()
            .and_then(|location| u32::try_from(location.line).ok()),
        column: location.as_ref().and_then(|location| location.column),
        end_column: location.as_ref().and_then(|location| location.end_column),
        traceback: traceback(raised, vm),
        hint: None,
    }
}

/// The last line of a traceback.
pub fn describe(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> String {
    let class = raised.class();
    let name = class
        .fully_qualified_name(vm)
        .unwrap_or_else(|_| class.name().to_string());
    let name = clip(name, MAX_SOURCE_LINE);
    match message(raised, vm) {
        message if message.is_empty() => name,
        message => format!("{name}: {message}"),
    }
}

pub fn traceback(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> String {
    with_sources(|sources| {
        let mut writer = Writer {
            text: String::new(),
            seen: Vec::new(),
            sources,
            vm,
        };
        writer.exception(raised);
        writer.text
    })
}

/// What CPython would exit with, if `raised` is a `SystemExit`.
fn exit_code(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<i32> {
    let is_exit = raised.fast_isinstance(vm.ctx.exceptions.system_exit);
    is_exit.then(|| match raised.as_object().get_attr("code", vm) {
        Ok(code) if vm.is_none(&code) => 0,
        Ok(code) => {
            (code.downcast_ref::<PyInt>()).map_or(1, |it| it.as_bigint().to_i32().unwrap_or(-1))
        }
        Err(_) => 1,
    })
}

fn number(object: &PyObject) -> Option<usize> {
    object.downcast_ref::<PyInt>()?.as_bigint().to_usize()
}

fn message(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> String {
    let object = raised.as_object();
    // A syntax error's `str` repeats the file and line, which are reported separately.
    let plain = syntax_location(raised, vm).and_then(|_| object.get_attr("msg", vm).ok());
    match plain.as_deref().unwrap_or(object).str(vm) {
        Ok(text) => clip(text::lossy(&text), MAX_MESSAGE),
        Err(_) => "<exception str() failed>".to_owned(),
    }
}

fn clip(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push_str("...");
        text.shrink_to_fit();
    }
    text
}

#[derive(PartialEq)]
struct Location {
    path: String,
    line: usize,
    column: Option<u32>,
    end_column: Option<u32>,
    function: Option<String>,
}

/// The snippet's frames, outermost first.
fn locations(
    raised: &Py<PyBaseException>,
    sources: &[Source],
    vm: &VirtualMachine,
) -> Vec<Location> {
    let own = entries(raised).filter_map(|entry| {
        let frame = entry.frame.iframe();
        let code = frame.code();
        let path = code.source_path().as_str();
        let source = sources.iter().find(|source| source.path == path);
        if frame.builtins().is(&vm.builtins.dict())
            || (source.is_none() && path != guards::EVALUATED_TEXT)
        {
            return None;
        }
        let line = entry.lineno.get();
        let span = code.locations.get(usize::try_from(entry.lasti).ok()? / 2);
        let column = |at: &rustpython_vm::compiler::core::SourceLocation| {
            (at.line.get() == line).then_some(())?;
            source?.column(line, at.character_offset.to_zero_indexed())
        };
        Some(Location {
            path: path.to_owned(),
            line,
            column: span.and_then(|(start, _)| column(start)),
            end_column: span.and_then(|(_, end)| column(end)),
            function: Some(clip(code.obj_name.to_string(), MAX_SOURCE_LINE)),
        })
    });
    own.collect()
}

fn syntax_location(raised: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<Location> {
    raised
        .fast_isinstance(vm.ctx.exceptions.syntax_error)
        .then_some(())?;
    let field = |name: &'static str| raised.as_object().get_attr(name, vm).ok();
    let count = |name| number(&*field(name)?).filter(|count| *count > 0);
    let column = |name| u32::try_from(count(name)?).ok();
    let line = count("lineno")?;
    Some(Location {
        path: clip(text::of(&*field("filename")?)?, MAX_SOURCE_LINE),
        line,
        column: column("offset"),
        end_column: column("end_offset").filter(|_| count("end_lineno") == Some(line)),
        function: None,
    })
}

struct Writer<'a> {
    text: String,
    seen: Vec<usize>,
    sources: &'a [Source],
    vm: &'a VirtualMachine,
}

impl Writer<'_> {
    fn exception(&mut self, raised: &Py<PyBaseException>) {
        self.seen.push(raised.get_id());
        self.predecessor(raised);
        let locations = locations(raised, self.sources, self.vm);
        if !locations.is_empty() {
            self.text.push_str("Traceback (most recent call last):\n");
        }
        self.frames(&locations);
        if let Some(location) = syntax_location(raised, self.vm) {
            self.location(&location);
        }
        let advice = suggestions::advice(raised, self.vm).unwrap_or_default();
        let _ = writeln!(self.text, "{}{advice}", describe(raised, self.vm));
        self.notes(raised);
        self.members(raised);
    }

    fn may_show(&self, related: &Py<PyBaseException>) -> bool {
        self.seen.len() <= MAX_RELATED && !self.seen.contains(&related.get_id())
    }

    fn predecessor(&mut self, raised: &Py<PyBaseException>) {
        let suppressed = raised.as_object().get_attr("__suppress_context__", self.vm);
        let (related, link) = match (raised.__cause__(), raised.__context__()) {
            (Some(cause), _) => (
                cause,
                "The above exception was the direct cause of the following exception",
            ),
            (None, Some(context))
                if !suppressed.is_ok_and(|flag| flag.is(&self.vm.ctx.true_value)) =>
            {
                (
                    context,
                    "During handling of the above exception, another exception occurred",
                )
            }
            _ => return,
        };
        if self.may_show(&related) {
            self.exception(&related);
            let _ = write!(self.text, "\n{link}:\n\n");
        }
    }

    fn frames(&mut self, locations: &[Location]) {
        const REPEATS_SHOWN: usize = 3;
        let runs: Vec<_> = locations.chunk_by(|one, next| one == next).collect();
        let hidden = FRAMES_AT_EACH_END..runs.len().saturating_sub(FRAMES_AT_EACH_END);
        for (index, run) in runs.iter().enumerate() {
            if !hidden.contains(&index) {
                run.iter()
                    .take(REPEATS_SHOWN)
                    .for_each(|location| self.location(location));
                if let Some(more @ 1..) = run.len().checked_sub(REPEATS_SHOWN) {
                    let _ = writeln!(self.text, "  [Previous line repeated {more} more times]");
                }
            } else if index == hidden.start {
                let count: usize = runs[hidden.clone()].iter().map(|run| run.len()).sum();
                let _ = writeln!(self.text, "  [{count} frames left out]");
            }
        }
    }

    fn location(&mut self, location: &Location) {
        let _ = write!(
            self.text,
            "  File \"{}\", line {}",
            location.path, location.line
        );
        if let Some(function) = &location.function {
            let _ = write!(self.text, ", in {function}");
        }
        self.text.push('\n');
        let source = self
            .sources
            .iter()
            .find(|source| source.path == location.path);
        if let Some((_, line)) = source.and_then(|source| source.line(location.line)) {
            let _ = writeln!(
                self.text,
                "    {}",
                clip(line.trim().to_owned(), MAX_SOURCE_LINE)
            );
        }
    }

    fn notes(&mut self, raised: &Py<PyBaseException>) {
        let notes = raised.as_object().get_attr("__notes__", self.vm).ok();
        let Some(notes) = notes
            .as_ref()
            .and_then(|notes| notes.downcast_ref::<PyList>())
        else {
            return;
        };
        for note in notes
            .borrow_vec()
            .iter()
            .take(MAX_RELATED)
            .filter_map(|note| text::of(note))
        {
            let _ = writeln!(self.text, "{}", clip(note, MAX_SOURCE_LINE));
        }
    }

    fn members(&mut self, raised: &Py<PyBaseException>) {
        if !raised.fast_isinstance(self.vm.ctx.exceptions.base_exception_group) {
            return;
        }
        let members = raised.as_object().get_attr("exceptions", self.vm).ok();
        let Some(members) = members
            .as_ref()
            .and_then(|members| members.downcast_ref::<PyTuple>())
        else {
            return;
        };
        for (index, member) in members.as_slice().iter().enumerate() {
            if let Some(member) = member.downcast_ref().filter(|member| self.may_show(member)) {
                let _ = writeln!(self.text, "---------------- {} ----------------", index + 1);
                self.exception(member);
            }
        }
    }
}

//! `re.Match`.

use std::sync::Arc;

use rustpython_vm::builtins::{PyDictRef, PyStr, PyStrRef, PyTupleRef};
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::function::{OptionalArg, PosArgs};
use rustpython_vm::{FromArgs, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::compiled::{Compiled, Spans};
use super::subject::{Span, Subject};
use super::template::Template;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};

/// What the matches of one search share.
#[derive(Clone, Debug)]
pub struct Origin {
    pub pattern: PyObjectRef,
    pub compiled: Arc<Compiled>,
    pub string: PyObjectRef,
    pub range: Span,
}

#[derive(Debug)]
pub struct Match {
    origin: Origin,
    whole: Span,
    marks: Box<[usize]>,
}

native_class!(
    Match,
    ClassBuilder::new("re.Match", define),
    holds | it | [&it.origin.pattern, &it.origin.string]
);

type It = Py<Match>;

fn define(class: Members) {
    class
        .slots()
        .repr
        .store(Some(|it, vm| repr(it.try_downcast_ref(vm)?, vm)));
    class
        .slots()
        .as_mapping
        .subscript
        .store(Some(|it, group, vm| {
            it.obj.try_downcast_ref::<Match>(vm)?.text(group, vm)
        }));
    class.method("group", group);
    class.method("groups", groups);
    class.method("groupdict", groupdict);
    class.method("start", start);
    class.method("end", end);
    class.method("span", span);
    class.method("expand", expand);
    class.getter("re", |it: &It, _| it.origin.pattern.clone());
    class.getter("string", |it: &It, _| it.origin.string.clone());
    class.getter("pos", |it: &It, _| it.subject().index(it.origin.range.0));
    class.getter("endpos", |it: &It, _| it.subject().index(it.origin.range.1));
    class.getter("lastindex", |it: &It, _| it.spans().last_group());
    class.getter("lastgroup", |it: &It, _| {
        it.origin
            .compiled
            .names
            .get(it.spans().last_group()?)?
            .clone()
    });
    class.getter("regs", |it: &It, vm| {
        let groups = 0..=it.origin.compiled.groups();
        vm.ctx.new_tuple(
            groups
                .map(|group| vm.new_pyobj(it.indices(group)))
                .collect(),
        )
    });
    class.never_copied();
    class.generic();
}

impl Match {
    pub fn new(origin: Origin, spans: Spans<'_>) -> Self {
        Self {
            origin,
            whole: spans.whole,
            marks: spans.marks.into(),
        }
    }

    fn spans(&self) -> Spans<'_> {
        Spans {
            whole: self.whole,
            marks: &self.marks,
        }
    }

    fn subject(&self) -> Subject<'_> {
        Subject(&self.origin.string)
    }

    fn number(&self, group: &PyObject, vm: &VirtualMachine) -> PyResult<usize> {
        let compiled = &self.origin.compiled;
        let number = match (group.downcast_ref::<PyStr>(), group.try_index_opt(vm)) {
            (_, Some(index)) => usize::try_from(index?.as_bigint()).ok(),
            (Some(wanted), _) => {
                let mut groups = compiled.named_groups();
                groups
                    .find(|(name, _)| name.as_bytes() == wanted.as_bytes())
                    .map(|it| it.1)
            }
            _ if compiled.named_groups().next().is_some() => group.hash(vm).map(|_| None)?,
            _ => None,
        };
        let number = number.filter(|number| *number <= compiled.groups());
        number.ok_or_else(|| vm.new_index_error("no such group"))
    }

    fn text(&self, group: &PyObject, vm: &VirtualMachine) -> PyResult {
        let text = self
            .spans()
            .text(self.number(group, vm)?, self.subject(), vm)?;
        Ok(vm.unwrap_or_none(text))
    }

    fn indices(&self, group: usize) -> (isize, isize) {
        let index = |offset| self.subject().index(offset) as isize;
        self.spans()
            .get(group)
            .map_or((-1, -1), |(start, end)| (index(start), index(end)))
    }
}

fn group(found: &It, groups: PosArgs, vm: &VirtualMachine) -> PyResult {
    match &groups.into_vec()[..] {
        [] => found.subject().slice(found.whole, vm),
        [group] => found.text(group, vm),
        groups => {
            let texts = groups.iter().map(|group| found.text(group, vm));
            Ok(vm.ctx.new_tuple(texts.collect::<PyResult<_>>()?).into())
        }
    }
}

#[derive(FromArgs)]
struct Fallback {
    #[pyarg(any, optional)]
    default: OptionalArg,
}

fn groups(found: &It, Fallback { default }: Fallback, vm: &VirtualMachine) -> PyResult<PyTupleRef> {
    let texts = found
        .spans()
        .texts(found.subject(), &default.unwrap_or_none(vm), vm)?;
    Ok(vm.ctx.new_tuple(texts))
}

fn groupdict(
    found: &It,
    Fallback { default }: Fallback,
    vm: &VirtualMachine,
) -> PyResult<PyDictRef> {
    let (named, default) = (vm.ctx.new_dict(), default.unwrap_or_none(vm));
    for (name, number) in found.origin.compiled.named_groups() {
        let text = found.spans().text(number, found.subject(), vm)?;
        named.set_item(&**name, text.unwrap_or_else(|| default.clone()), vm)?;
    }
    Ok(named)
}

fn span(found: &It, group: OptionalArg, vm: &VirtualMachine) -> PyResult<(isize, isize)> {
    Ok(found.indices(group.map_or(Ok(0), |group| found.number(&group, vm))?))
}

fn start(found: &It, group: OptionalArg, vm: &VirtualMachine) -> PyResult<isize> {
    Ok(span(found, group, vm)?.0)
}

fn end(found: &It, group: OptionalArg, vm: &VirtualMachine) -> PyResult<isize> {
    Ok(span(found, group, vm)?.1)
}

#[derive(FromArgs)]
struct Expansion {
    #[pyarg(any)]
    template: PyObjectRef,
}

fn expand(found: &It, Expansion { template }: Expansion, vm: &VirtualMachine) -> PyResult {
    let (template, mut output) = (
        Template::new(&found.origin.pattern, &template, vm)?,
        Vec::new(),
    );
    template.expand(found.spans(), found.subject(), &mut output, vm)?;
    found.subject().same_type(output, vm)
}

fn repr(found: &It, vm: &VirtualMachine) -> PyResult<PyStrRef> {
    const SHOWN: usize = 50;
    let text = found.subject().slice(found.whole, vm)?.repr(vm)?;
    let mut shown = Wtf8Buf::from(format!(
        "<re.Match object; span={:?}, match=",
        found.indices(0)
    ));
    shown.extend(text.as_wtf8().code_points().take(SHOWN));
    shown.push_char('>');
    Ok(vm.ctx.new_str(shown))
}

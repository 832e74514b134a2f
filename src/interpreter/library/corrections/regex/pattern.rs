//! `re.Pattern`.

use std::sync::Arc;

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyCallableIterator, PyInt, PyMappingProxy, PyStr, PyStrRef};
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::function::{Either, FuncArgs, PyComparisonValue};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, FromArgs, Py, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::compiled::{Compiled, Cursor, Spans};
use super::fast_compile;
use super::matcher::MatchMode;
use super::matches::{Match, Origin};
use super::program::Program;
use super::scanner::{Scanner, next_match};
use super::starts::Starts;
use super::subject::{Subject, piece};
use super::template::{Template, add_text};
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::limits::sizes::append;
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::vm::wrappers::Original;

#[derive(Debug)]
pub struct Pattern(Arc<Compiled>);

native_class!(
    Pattern,
    ClassBuilder::new("re.Pattern", define).flags(&[PyTypeFlags::HAS_WEAKREF]),
    // The pattern's matches share this reference through the `Arc`, and each holds the pattern too.
    holds | it | [&it.0.source]
);

type It = Py<Pattern>;

/// `_sre.compile`.
pub fn compile(arguments: FuncArgs, _: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let (source, flags, code, groups, _, names): (_, _, PyObjectRef, _, PyObjectRef, PyObjectRef) =
        arguments.bind(vm)?;
    let code: Vec<u32> = code.try_to_value(vm)?;
    let program =
        Program::new(&code, groups).ok_or_else(|| vm.new_runtime_error("invalid SRE code"))?;
    Ok(new(source, flags, names.try_to_value(vm)?, program, vm))
}

/// Wraps `re._compiler.compile`, which is `general`, and compiles a common pattern natively
/// instead.
pub fn compile_with_fast_path(
    general: PyObjectRef,
    arguments: FuncArgs,
    vm: &VirtualMachine,
) -> PyResult {
    let fast_path = || {
        let [source, flags] = &arguments.args[..] else {
            return None;
        };
        let text = source.downcast_ref_if_exact::<PyStr>(vm)?.to_str()?;
        let flags = flags
            .downcast_ref_if_exact::<PyInt>(vm)?
            .as_bigint()
            .to_u32()?;
        let fast_compile::Translation { code, names } = fast_compile::translate(text, flags)?;
        let program = Program::new(&code, names.len() - 1)?;
        let names = names.iter().map(|name| name.map(|it| vm.ctx.new_str(it)));
        let flags = flags | fast_compile::UNICODE;
        Some(new(source.clone(), flags, names.collect(), program, vm))
    };
    fast_path().map_or_else(|| general.call(arguments, vm), Ok)
}

fn new(
    source: PyObjectRef,
    flags: u32,
    names: Vec<Option<PyStrRef>>,
    program: Program,
    vm: &VirtualMachine,
) -> PyObjectRef {
    let starts = Starts::of(&program);
    Pattern(Arc::new(Compiled {
        source,
        flags,
        names,
        program,
        starts,
    }))
    .into_pyobject(vm)
}

fn define(class: Members) {
    let slots = class.slots();
    slots
        .repr
        .store(Some(|it, vm| repr(it.try_downcast_ref(vm)?, vm)));
    slots.hash.store(Some(|it, vm| {
        it.try_downcast_ref::<Pattern>(vm)?.0.source.hash(vm)
    }));
    slots.richcompare.store(Some(|left, right, op, vm| {
        let (Some(left), Some(right)) = (left.downcast_ref::<Pattern>(), right.downcast_ref())
        else {
            return Ok(Either::B(PyComparisonValue::NotImplemented));
        };
        op.eq_only(|| Ok(are_equal(left, right, vm)?.into()))
            .map(Either::B)
    }));
    class.method("search", search);
    class.method("match", at_start);
    class.method("fullmatch", whole);
    class.method("findall", findall);
    class.method("finditer", finditer);
    class.method("scanner", scanner);
    class.method("split", split);
    class.method("sub", sub);
    class.method("subn", subn);
    class.getter("pattern", |it: &It, _| it.0.source.clone());
    class.getter("flags", |it: &It, _| it.0.flags);
    class.getter("groups", |it: &It, _| it.0.groups());
    class.getter("groupindex", groupindex);
    class.never_copied();
    class.generic();
}

fn are_equal(left: &It, right: &It, vm: &VirtualMachine) -> PyResult<bool> {
    let (ours, theirs) = (&left.0, &right.0);
    let is_comparable = ours.flags == theirs.flags && !vm.is_none(&ours.source);
    Ok(left.is(right) || (is_comparable && vm.bool_eq(&ours.source, &theirs.source)?))
}

fn groupindex(pattern: &It, vm: &VirtualMachine) -> PyResult {
    let numbers = vm.ctx.new_dict();
    for (name, number) in pattern.0.named_groups() {
        numbers.set_item(&**name, vm.new_pyobj(number), vm)?;
    }
    Ok(match numbers.is_empty() {
        true => numbers.into(),
        false => PyMappingProxy::from(numbers).into_pyobject(vm),
    })
}

fn repr(pattern: &It, vm: &VirtualMachine) -> PyResult<PyStrRef> {
    const SHOWN: usize = 200;
    const FLAGS: [&str; 8] = [
        "IGNORECASE",
        "LOCALE",
        "MULTILINE",
        "DOTALL",
        "UNICODE",
        "VERBOSE",
        "DEBUG",
        "ASCII",
    ];
    let Compiled { source, flags, .. } = &*pattern.0;
    let set = FLAGS
        .iter()
        .enumerate()
        .filter(|(bit, name)| flags & (2 << bit) != 0 && **name != "UNICODE");
    let mut names: Vec<_> = set.map(|(_, name)| format!("re.{name}")).collect();
    let unknown = flags & !0x1fe;
    names.extend((unknown != 0).then(|| format!("{unknown:#x}")));
    let mut shown = Wtf8Buf::from("re.compile(");
    shown.extend(source.repr(vm)?.as_wtf8().code_points().take(SHOWN));
    let comma = if names.is_empty() { "" } else { ", " };
    shown.push_str(&format!("{comma}{})", names.join("|")));
    Ok(vm.ctx.new_str(shown))
}

#[derive(FromArgs)]
struct Region {
    #[pyarg(any)]
    string: PyObjectRef,
    #[pyarg(any, default = 0)]
    pos: isize,
    #[pyarg(any, default = isize::MAX, py_default = "sys.maxsize")]
    endpos: isize,
}

impl Region {
    fn whole(string: PyObjectRef) -> Self {
        Self {
            string,
            pos: 0,
            endpos: isize::MAX,
        }
    }

    fn open(self, pattern: &It, vm: &VirtualMachine) -> PyResult<(Origin, Cursor)> {
        let cursor = pattern
            .0
            .cursor(Subject(&self.string), self.pos, self.endpos, vm)?;
        let origin = Origin {
            pattern: pattern.to_owned().into(),
            compiled: pattern.0.clone(),
            string: self.string,
            range: cursor.range,
        };
        Ok((origin, cursor))
    }

    fn first(self, pattern: &It, mode: MatchMode, vm: &VirtualMachine) -> PyResult<Option<Match>> {
        let (origin, mut cursor) = self.open(pattern, vm)?;
        next_match(&origin, &mut cursor, mode, vm)
    }
}

fn search(pattern: &It, region: Region, vm: &VirtualMachine) -> PyResult<Option<Match>> {
    region.first(pattern, MatchMode::Search, vm)
}

fn at_start(pattern: &It, region: Region, vm: &VirtualMachine) -> PyResult<Option<Match>> {
    region.first(pattern, MatchMode::AtStart, vm)
}

fn whole(pattern: &It, region: Region, vm: &VirtualMachine) -> PyResult<Option<Match>> {
    region.first(pattern, MatchMode::Whole, vm)
}

fn scanner(pattern: &It, region: Region, vm: &VirtualMachine) -> PyResult {
    let (origin, cursor) = region.open(pattern, vm)?;
    Ok(Scanner {
        origin,
        cursor: cursor.into(),
    }
    .into_pyobject(vm))
}

fn finditer(pattern: &It, region: Region, vm: &VirtualMachine) -> PyResult<PyCallableIterator> {
    let search = scanner(pattern, region, vm)?.get_attr("search", vm)?;
    Ok(PyCallableIterator::new(
        search.try_into_value(vm)?,
        vm.ctx.none(),
    ))
}

/// Visits at most `most` matches, or all for 0. Returns their number, and where the last one ends.
fn for_each_match(
    (origin, mut cursor): (&Origin, Cursor),
    most: isize,
    vm: &VirtualMachine,
    mut visit: impl FnMut(usize, Spans<'_>) -> PyResult<()>,
) -> PyResult<(isize, usize)> {
    let mut matcher = origin.compiled.matcher(vm);
    let (mut count, mut last_end) = (0, 0);
    while (most == 0 || count < most)
        && let Some(whole) =
            cursor.advance(&mut matcher, Subject(&origin.string), MatchMode::Search, vm)?
    {
        visit(
            last_end,
            Spans {
                whole,
                marks: matcher.marks(),
            },
        )?;
        (count, last_end) = (count + 1, whole.1);
    }
    Ok((count, last_end))
}

fn findall(pattern: &It, region: Region, vm: &VirtualMachine) -> PyResult<Vec<PyObjectRef>> {
    let (origin, cursor) = region.open(pattern, vm)?;
    let (subject, mut found) = (Subject(&origin.string), Vec::new());
    let nothing = subject.slice((0, 0), vm)?;
    for_each_match((&origin, cursor), 0, vm, |_, spans| {
        found.push(match pattern.0.groups() {
            only @ (0 | 1) => spans
                .text(only, subject, vm)?
                .unwrap_or_else(|| nothing.clone()),
            _ => vm.ctx.new_tuple(spans.texts(subject, &nothing, vm)?).into(),
        });
        checkpoint(vm)
    })?;
    Ok(found)
}

#[derive(FromArgs)]
struct Splitting {
    #[pyarg(any)]
    string: PyObjectRef,
    #[pyarg(any, default = 0)]
    maxsplit: isize,
}

fn split(pattern: &It, splitting: Splitting, vm: &VirtualMachine) -> PyResult<Vec<PyObjectRef>> {
    let (origin, cursor) = Region::whole(splitting.string).open(pattern, vm)?;
    let (subject, mut pieces) = (Subject(&origin.string), Vec::new());
    let (_, last_end) = for_each_match(
        (&origin, cursor),
        splitting.maxsplit,
        vm,
        |last_end, spans| {
            pieces.push(subject.slice((last_end, spans.whole.0), vm)?);
            pieces.extend(spans.texts(subject, &vm.ctx.none(), vm)?);
            checkpoint(vm)
        },
    )?;
    pieces.push(subject.slice((last_end, origin.range.1), vm)?);
    Ok(pieces)
}

#[derive(FromArgs)]
struct Replacing {
    #[pyarg(any)]
    repl: PyObjectRef,
    #[pyarg(any)]
    string: PyObjectRef,
    #[pyarg(any, default = 0)]
    count: isize,
}

fn sub(pattern: &It, replacing: Replacing, vm: &VirtualMachine) -> PyResult {
    Ok(subn(pattern, replacing, vm)?.0)
}

fn subn(
    pattern: &It,
    Replacing {
        repl,
        string,
        count,
    }: Replacing,
    vm: &VirtualMachine,
) -> PyResult<(PyObjectRef, isize)> {
    let template = (!repl.is_callable()).then(|| Template::new(pattern.as_object(), &repl, vm));
    let template = template.transpose()?;
    let (origin, cursor) = Region::whole(string).open(pattern, vm)?;
    let (subject, mut output) = (Subject(&origin.string), Vec::new());
    let keep =
        |span, output: &mut Vec<u8>| subject.read(vm, |text| append(output, piece(text, span), vm));
    let (count, last_end) = for_each_match((&origin, cursor), count, vm, |last_end, spans| {
        keep((last_end, spans.whole.0), &mut output)?;
        if let Some(template) = &template {
            return template.expand(spans, subject, &mut output, vm);
        }
        match repl.call((Match::new(origin.clone(), spans),), vm)? {
            nothing if vm.is_none(&nothing) => Ok(()),
            text => add_text(&text, subject, &mut output, vm),
        }
    })?;
    if count == 0 {
        return Ok((subject.slice(origin.range, vm)?, 0));
    }
    keep((last_end, origin.range.1), &mut output)?;
    Ok((subject.same_type(output, vm)?, count))
}

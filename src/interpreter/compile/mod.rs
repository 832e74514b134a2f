//! Turns a snippet's text into code that returns its last expression's value.

mod loop_variables;
mod outline;
mod repeated;
mod source;

use rustpython_vm::builtins::PyCode;
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::compiler::Mode;
use rustpython_vm::{PyRef, PyResult, VirtualMachine};

use super::environment::stop_points;
use super::limits::memory::reserve;
use super::limits::sizes::source::{Product, size};
use super::limits::stop;
use super::vm::code;
use super::vm::engine_local::EngineLocal;
use outline::{Outline, PieceText};
use repeated::Repeated;
pub use source::Source;

/// What a `__future__` import in the first piece turns on for the later ones too.
const FUTURE_FEATURES: CodeFlags =
    CodeFlags::FUTURE_ANNOTATIONS.union(CodeFlags::FUTURE_BARRY_AS_BDFL);

/// Compiles all of a snippet, as pieces to run in order, and adds it to `sources`.
pub fn snippet(
    text: &str,
    filename: &str,
    sources: &mut Vec<Source>,
    vm: &VirtualMachine,
) -> PyResult<Vec<PyRef<PyCode>>> {
    let text = match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n"),
        false => text.to_owned(),
    };
    let path = match sources.iter().any(|source| source.path == filename) {
        true => format!("{filename}[{}]", sources.len() + 1),
        false => filename.to_owned(),
    };
    if sources.is_empty()
        && let Some((source, pieces)) = Repeated::find(&text, &path, vm)
    {
        sources.push(source);
        return Ok(pieces);
    }
    let mut kept = (sources.is_empty() && Repeated::is_wanted(&text)).then(Vec::new);
    let is_safe = code::require_safe_to_parse(&text, vm).is_ok();
    if is_safe && let Some(code) = lone_expression(&text, &path, vm) {
        stop_points::expect_pieces([1].into_iter());
        sources.push(Source::as_written(&path, &text));
        return Ok(vec![code]);
    }
    reserve(size(&text, Product::Tree), vm)?;
    let outline = is_safe.then(|| Outline::of(&text, stop_points::are_wanted()));
    let outline = outline.flatten();
    stop_points::expect_pieces(outline.iter().flat_map(|it| it.first_lines(&text)));
    let mut inherited = CodeFlags::empty();
    let compile = |piece: PieceText| {
        reserve(size(&piece.text, Product::Code), vm).ok()?;
        let mut bytecode =
            code::bytecode(&piece.text, Mode::Exec, &path, true, inherited, vm).ok()?;
        inherited = bytecode.flags & FUTURE_FEATURES;
        piece.return_result(&mut bytecode);
        kept.iter_mut().for_each(|it| it.push(bytecode.clone()));
        Some(PyCode::new_ref_from_bytecode(vm, bytecode))
    };
    let pieces = (outline.as_ref()).and_then(|it| it.pieces(&text).map(compile).collect());
    let kept = kept.filter(|_| pieces.is_some());
    let pieces = match pieces {
        Some(pieces) => Ok(pieces),
        // A syntax error is reported on the text as it was written.
        None => stop::check(vm).and_then(|()| {
            Ok(vec![code::compile_with(
                &text,
                Mode::Exec,
                &path,
                true,
                vm,
            )?])
        }),
    };
    let source = Source {
        path,
        text,
        insertion: outline.and_then(|outline| outline.last_expression),
    };
    if let Some(pieces) = kept {
        let source = source.clone();
        Repeated { source, pieces }.install();
    }
    sources.push(source);
    pieces
}

/// A snippet that is one short expression needs no outline, and so is parsed only once.
fn lone_expression(text: &str, path: &str, vm: &VirtualMachine) -> Option<PyRef<PyCode>> {
    const SHORT: usize = 256;
    let line = text.strip_suffix('\n').unwrap_or(text);
    let is_likely = line.len() <= SHORT
        && line.starts_with(|first: char| first.is_ascii_graphic())
        && !line.contains(['\n', '=', ';', ':'])
        && !["await", "for", "import"]
            .iter()
            .any(|it| line.contains(it));
    is_likely.then_some(())?;
    let bytecode = code::bytecode(text, Mode::Eval, path, false, CodeFlags::empty(), vm).ok()?;
    Some(PyCode::new_ref_from_bytecode(vm, bytecode))
}

//! A search that gives one match each time that it is asked, as behind `finditer`.

use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::{Py, PyResult, VirtualMachine};

use super::compiled::{Cursor, Spans};
use super::matcher::MatchMode;
use super::matches::{Match, Origin};
use super::subject::Subject;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};

#[derive(Debug)]
pub struct Scanner {
    pub origin: Origin,
    pub cursor: PyMutex<Cursor>,
}

native_class!(
    Scanner,
    ClassBuilder::new("_sre.SRE_Scanner", define),
    holds | it | [&it.origin.pattern, &it.origin.string]
);

fn define(class: Members) {
    class.method("search", search);
    class.method("match", at_start);
    class.getter("pattern", |it: &Py<Scanner>, _| it.origin.pattern.clone());
}

fn search(scanner: &Py<Scanner>, vm: &VirtualMachine) -> PyResult<Option<Match>> {
    scanner.step(MatchMode::Search, vm)
}

fn at_start(scanner: &Py<Scanner>, vm: &VirtualMachine) -> PyResult<Option<Match>> {
    scanner.step(MatchMode::AtStart, vm)
}

impl Scanner {
    fn step(&self, mode: MatchMode, vm: &VirtualMachine) -> PyResult<Option<Match>> {
        let mut cursor = *self.cursor.lock();
        let found = next_match(&self.origin, &mut cursor, mode, vm)?;
        *self.cursor.lock() = cursor;
        Ok(found)
    }
}

pub fn next_match(
    origin: &Origin,
    cursor: &mut Cursor,
    mode: MatchMode,
    vm: &VirtualMachine,
) -> PyResult<Option<Match>> {
    let mut matcher = origin.compiled.matcher(vm);
    let found = cursor.advance(&mut matcher, Subject(&origin.string), mode, vm)?;
    Ok(found.map(|whole| {
        Match::new(
            origin.clone(),
            Spans {
                whole,
                marks: matcher.marks(),
            },
        )
    }))
}

//! All that the executor keeps for one run or session.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyDictRef, PyFunction};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyRef, VirtualMachine};

use super::program::body::Body;
use super::program::classes::Classes;
use super::program::fields::Fields;
use super::program::globals::Globals;
use super::program::natives::Natives;
use super::program::pins::Pins;
use super::program::table::ByAddress;
use super::translate::survey::{Survey, is_self_contained};
use super::translate::{Setting, translate};
use crate::interpreter::guards::given_builtins::has_foreign_builtins;
use crate::interpreter::guards::is_evaluated;
use crate::interpreter::limits::depth;
use crate::interpreter::vm::engine_local::engine_local;
use crate::interpreter::vm::ownership::{Part, part_of};

/// An opcode, its argument, its name's address, and a bit for each null among its inputs.
pub type LoanKey = (u8, u32, usize, u64);
type Translation = Option<Rc<Body>>;

pub struct Machine {
    pub globals: Globals,
    pub fields: Fields,
    pub pins: Pins,
    pub natives: Natives,
    pub classes: Classes,
    pub is_on: Cell<bool>,
    /// The snippet could tell two objects of one number apart.
    pub keeps_identity: Cell<bool>,
    /// How many of our calls under way have no real frame, which RustPython would have counted.
    pub hidden_depth: Cell<isize>,
    /// The address of the real frame that we pushed last.
    pub innermost: Cell<usize>,
    /// Counts checkpoints, and wraps around.
    pub ticks: Cell<u8>,
    /// The functions that run one instruction for us.
    pub lenders: RefCell<HashMap<LoanKey, PyRef<PyFunction>>>,
    pub shell_maker: OnceCell<PyRef<PyFunction>>,
    /// The name of each code that was to be translated, and whether it was.
    #[cfg(test)]
    pub verdicts: RefCell<Vec<(&'static str, bool)>>,
    by_code: RefCell<ByAddress<(PyRef<PyCode>, Translation)>>,
    next_purge: Cell<usize>,
    /// A function's version changes with its code, and no two functions share one.
    by_version: [RefCell<(u32, Translation)>; 64],
}

engine_local!(Machine);

impl Machine {
    pub fn new(globals: PyDictRef, builtins: PyDictRef) -> Self {
        Self {
            globals: Globals::new(globals, builtins),
            fields: Fields::default(),
            pins: Pins::default(),
            natives: Natives::default(),
            classes: Classes::default(),
            is_on: Cell::new(true),
            keeps_identity: Cell::default(),
            hidden_depth: Cell::default(),
            innermost: Cell::default(),
            ticks: Cell::default(),
            lenders: RefCell::default(),
            shell_maker: OnceCell::new(),
            #[cfg(test)]
            verdicts: RefCell::default(),
            by_code: RefCell::default(),
            next_purge: Cell::default(),
            by_version: [const { RefCell::new((0, None)) }; _],
        }
    }

    /// Gives up whatever a snippet could notice, from now on.
    pub fn allow_for(&self, survey: &Survey) {
        self.is_on
            .update(|is_on| is_on && !survey.passes_a_reader_on() && !survey.reads_the_stack);
        self.keeps_identity
            .update(|keeps| keeps || survey.tests_identity);
        self.globals
            .is_exposed
            .update(|is_exposed| is_exposed || survey.reaches_globals);
        self.pins
            .is_watched
            .update(|is_watched| is_watched || survey.watches_lifetimes);
        self.forget_functions();
    }

    /// Puts all that we hold back where other code expects it. It goes before any such code runs.
    #[inline]
    pub fn publish(&self, vm: &VirtualMachine) {
        depth::set_hidden(self.hidden_depth.get(), vm);
        self.globals.flush(vm);
        self.fields.flush(vm);
    }

    #[inline(always)]
    pub fn has_room_for_a_call(&self, vm: &VirtualMachine) -> bool {
        vm.current_recursion_depth()
            .wrapping_add_signed(self.hidden_depth.get())
            < depth::limit(vm)
    }

    /// `None` leaves the function to RustPython.
    #[inline(always)]
    pub fn body_of(&self, function: &Py<PyFunction>, vm: &VirtualMachine) -> Translation {
        let version = function.func_version();
        match &*self.by_version[version as usize % self.by_version.len()].borrow() {
            (known, body) if *known == version => return body.clone().filter(|_| version != 0),
            _ => {}
        }
        self.meet(function, vm)
    }

    #[inline(never)]
    fn meet(&self, function: &Py<PyFunction>, vm: &VirtualMachine) -> Translation {
        let body = self.find_body(function.as_object(), vm);
        let version = function.get_version_for_current_state();
        self.by_version[version as usize % self.by_version.len()].replace((version, body.clone()));
        body
    }

    fn find_body(&self, function: &PyObject, vm: &VirtualMachine) -> Translation {
        let builtins = part_of(function, Part::Builtins, vm).filter(|_| self.is_on.get())?;
        let is_at_home = builtins.is(&self.globals.builtins)
            && part_of(function, Part::Globals, vm)?.is(&self.globals.dict);
        if !is_at_home && builtins.is(&vm.builtins.dict()) {
            return None;
        }
        let code = part_of(function, Part::Code, vm)?
            .downcast::<PyCode>()
            .ok()?;
        code.flags
            .contains(CodeFlags::OPTIMIZED | CodeFlags::NEWLOCALS)
            .then_some(())?;
        // Such as the methods that `dataclass` writes.
        let is_template = || {
            is_evaluated(&code) && is_self_contained(&code) && !has_foreign_builtins(function, vm)
        };
        (is_at_home || is_template()).then(|| self.translation(&code, vm))?
    }

    /// Translates a function's code once.
    #[inline]
    pub fn translation(&self, code: &Py<PyCode>, vm: &VirtualMachine) -> Translation {
        if let Some((_, body)) = self.by_code.borrow().get(&code.get_id()) {
            return body.clone();
        }
        self.add_translation(code, vm)
    }

    #[cold]
    fn add_translation(&self, code: &Py<PyCode>, vm: &VirtualMachine) -> Translation {
        self.purge_if_due();
        if is_evaluated(code) {
            self.allow_for(&Survey::of([code]));
        }
        let body = self.translate(code, vm).map(Rc::new);
        self.by_code
            .borrow_mut()
            .insert(code.get_id(), (code.to_owned(), body.clone()));
        body
    }

    pub fn translate(&self, code: &Py<PyCode>, vm: &VirtualMachine) -> Option<Body> {
        self.publish(vm);
        let setting = Setting {
            globals: &self.globals,
            keeps_identity: self.keeps_identity.get(),
            translate_inner: &|inner| self.translation(inner, vm).is_some(),
            vm,
        };
        let body = translate(code, setting);
        #[cfg(test)]
        self.verdicts
            .borrow_mut()
            .push((code.obj_name.as_str(), body.is_some()));
        body
    }

    /// Drops the code that only we still hold. A session, or `eval` in a loop, makes no end of it.
    fn purge_if_due(&self) {
        const FEW: usize = 64;
        if self.by_code.borrow().len() < self.next_purge.get().max(FEW) {
            return;
        }
        self.forget_functions();
        let is_dead = |_: &usize, (code, body): &mut (PyRef<PyCode>, Translation)| {
            code.as_object().strong_count() == 1 + usize::from(body.is_some())
        };
        let dead: Vec<_> = self.by_code.borrow_mut().extract_if(is_dead).collect();
        drop(dead);
        self.next_purge.set(2 * self.by_code.borrow().len());
    }

    fn forget_functions(&self) {
        self.by_version.iter().for_each(|known| drop(known.take()));
    }
}

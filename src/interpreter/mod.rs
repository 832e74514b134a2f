//! The embedded interpreter: the only code that names RustPython's VM.
//!
//! Two kinds of code run on it. *Library* code is the frozen standard library, which sees the real
//! builtins and modules. *Snippet* code sees only what its allowlist grants. `guards` keeps the two
//! apart, `limits` stops runaways, and `snapshot` undoes what a run did to the library.

mod audit;
mod compile;
mod crash;
mod guards;
mod host_functions;
mod immortal;
mod library;
mod limits;
mod loop_variables;
mod namespace;
mod native_types;
mod outline;
mod own_types;
mod report;
mod snapshot;
mod state;
mod streams;
#[cfg(test)]
mod tests;
mod values;

use std::rc::Rc;
use std::sync::Arc;

use rustpython_vm::{Interpreter, PyResult, VirtualMachine};

use crate::allocator;
use crate::allowlist::{Grants, Limits};
use crate::outcome::{Limit, Stream};
use crate::request::{Ending, HostCall, HostReply, Request};
pub(crate) use audit::Reach;
use guards::Policy;
use library::codecs;
pub(crate) use limits::{Interrupter, Stack};
use limits::{collector, stop};
use namespace::Namespace;
use snapshot::Snapshot;
use state::State;

/// Python's default for `sys.set_int_max_str_digits`.
const INT_MAX_STR_DIGITS: usize = 4300;

/// The way out of a running snippet. It is called on the engine's thread.
pub(crate) trait Host {
    fn write(&self, stream: Stream, text: &str);

    fn call(&self, call: HostCall) -> HostReply;

    /// The run cannot be unwound, and ends as given. Once this returns, the thread sleeps for good.
    fn abandon(&self, ending: Ending);
}

/// A warm interpreter. It stays on the thread that booted it, starts no other thread, and enforces
/// every limit but `timeout` and `max_source`.
pub(crate) struct Engine {
    interpreter: Interpreter,
    state: Rc<State>,
    interrupter: Interrupter,
    /// The library as no snippet has touched it.
    snapshot: Snapshot,
    /// A panic may have left the VM in any state.
    has_crashed: bool,
}

impl Engine {
    /// The calling thread must come from [`Stack::spawn`].
    pub fn boot(grants: &Grants, limits: Limits) -> Result<Self, String> {
        crash::catch(|| {
            let (interpreter, interrupter) = library::boot();
            let (state, snapshot) = interpreter.enter(|vm| {
                let booted = || -> PyResult<_> {
                    let state = State::install(vm)?;
                    library::prepare(&state, vm)?;
                    Ok((state.clone(), Snapshot::take(&state, vm)?))
                };
                booted().map_err(|error| report::describe(&error, vm))
            })?;
            interpreter.global_state.gc.freeze();
            let mut engine = Self {
                interpreter,
                state,
                interrupter,
                snapshot,
                has_crashed: false,
            };
            engine.adopt(&Arc::new(grants.clone()), limits);
            allocator::set_used(0);
            Ok(engine)
        })?
    }

    /// Puts the next runs under another allowlist. The globals must be fresh.
    pub fn adopt(&mut self, grants: &Arc<Grants>, limits: Limits) {
        self.state.limits.set(limits);
        if !self.state.policy().is_for(grants) {
            let policy = self
                .interpreter
                .enter(|vm| Policy::new(grants.clone(), &self.state, vm));
            self.state.set_policy(policy);
        }
    }

    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    /// Imports every granted module, so that forks need not. The library is then never freed.
    pub fn preload(&mut self) {
        let mut modules = self.state.policy().granted_modules();
        modules.push(codecs::PACKAGE.to_owned());
        self.has_crashed |= crash::catch(|| self.load_for_good(modules)) != Ok(true);
        let library = self.state.library.modules.clone().into();
        self.interpreter
            .enter(|vm| immortal::make_immortal(library, vm));
    }

    /// Gives a fork its own random state.
    pub fn after_fork(&mut self) {
        self.state.library.mark_stale();
    }

    /// Runs a snippet in the globals that the last one left.
    pub fn run(&mut self, request: Request, host: Rc<dyn Host>) -> Ending {
        self.state.set_host(Some(host));
        let ending = crash::catch(|| {
            self.interpreter.enter(|vm| {
                stop::arm(self.state.limits.get(), vm);
                let ending = match execute(&request, &self.state, vm) {
                    Ok(ending) => ending,
                    Err(exception) => report::ending(exception, &self.state, vm),
                };
                stop::disarm().unwrap_or(ending)
            })
        });
        let ending = ending.unwrap_or_else(|panic| {
            self.has_crashed = true;
            // RustPython unwraps some results, and so can panic on the exception that stops a run.
            match stop::disarm() {
                Some(Ending::Limit(limit)) if limit != Limit::Timeout => Ending::Limit(limit),
                _ => Ending::Crashed(format!("the interpreter panicked: {panic}")),
            }
        });
        self.state.set_host(None);
        allocator::uncounted(|| drop(request));
        ending
    }

    /// Walks all that the allowlist lets a snippet reach.
    pub fn audit(&mut self) -> Result<Reach, String> {
        let walk = |vm: &VirtualMachine| {
            audit::walk(&self.state, vm).map_err(|error| report::describe(&error, vm))
        };
        crash::catch(|| self.interpreter.enter(walk))?
    }

    /// Switches one attribute's guard off, to show that a check can fail.
    #[cfg(test)]
    pub fn lift_guard(&mut self, attribute: &'static str) {
        guards::LIFTED.set(attribute);
    }

    /// Forgets the globals and undoes all that snippets did. If that fails, the engine is spent.
    pub fn reset(&mut self) -> bool {
        let is_clean = !self.has_crashed && crash::catch(|| self.clean()) == Ok(true);
        self.has_crashed = !is_clean;
        is_clean
    }

    fn clean(&mut self) -> bool {
        // Outside `enter` there is no VM, so dropping a snippet's objects runs none of its code.
        drop(self.state.take_namespace());
        let mut is_clean = true;
        if self.state.library.take_touched() {
            self.interpreter
                .global_state
                .int_max_str_digits
                .store(INT_MAX_STR_DIGITS);
            let loaded = self.state.library.take_provisional();
            let restored = self
                .interpreter
                .enter(|vm| self.snapshot.restore(&self.state, vm));
            is_clean = restored.is_whole;
            drop(restored);
            if is_clean && !loaded.is_empty() {
                let forget = |vm: &VirtualMachine| codecs::forget(&self.state.library, vm).is_ok();
                is_clean = self.interpreter.enter(forget);
                collector::collect_leftovers(&self.interpreter.global_state);
                is_clean &= self.load_for_good(loaded);
            }
        }
        collector::collect_between_runs(&self.interpreter.global_state);
        is_clean
    }

    /// Imports `modules` while no snippet can interfere, and adds them to the snapshot.
    fn load_for_good(&mut self, modules: Vec<String>) -> bool {
        let snapshot = self.interpreter.enter(|vm| {
            vm.recursion_limit
                .set(Limits::default().max_recursion as usize);
            for name in &modules {
                self.state.library.load(name, vm)?;
            }
            self.state.library.take_provisional();
            self.state.library.take_touched();
            Snapshot::take(&self.state, vm)
        });
        let Ok(snapshot) = snapshot else { return false };
        self.snapshot = snapshot;
        collector::collect(&self.interpreter.global_state);
        self.interpreter.global_state.gc.freeze();
        allocator::set_used(0);
        true
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // `Interpreter::finalize` would slow every other interpreter in the process for good.
        let _ = crash::catch(|| {
            drop(self.state.take_namespace());
            self.snapshot = Snapshot::default();
            self.state.uninstall();
            self.interpreter.global_state.gc.unfreeze();
            collector::collect_leftovers(&self.interpreter.global_state);
        });
    }
}

fn execute(request: &Request, state: &State, vm: &VirtualMachine) -> PyResult<Ending> {
    let namespace = state.namespace_or(|| Namespace::new(state, vm))?;
    for (name, value) in &request.inputs {
        namespace.define(name, values::to_python(value, vm)?, vm)?;
    }
    for name in &request.functions {
        namespace.define(name, host_functions::new(name, vm), vm)?;
    }
    let result = compile::run_snippet(request, &namespace, vm)?;
    Ok(Ending::Finished(
        values::Export::new(state).value(&result, vm)?,
    ))
}

//! The embedded interpreter: the only code that names RustPython's VM.
//!
//! Two kinds of code run on it. *Library* code is the frozen standard library, which sees the real
//! builtins and modules. *Snippet* code sees only what its allowlist grants.
//!
//! The folders are layers, and each uses only those after it in this list: `audit`, `reset` and
//! `overrides`; `run`; `compile` and `executor`; `guards`; `library`; `environment`; `limits`;
//! `vm`.

mod audit;
mod compile;
mod environment;
mod executor;
mod guards;
mod library;
mod limits;
mod overrides;
mod reset;
mod run;
#[cfg(test)]
mod tests;
mod vm;

use std::rc::Rc;
use std::sync::Arc;

use rustpython_vm::{Interpreter, PyResult, VirtualMachine};

use crate::allocator;
use crate::allowlist::Grants;
use crate::config::{Limit, Limits};
use crate::request::{Ending, Notice, Request};
pub(crate) use audit::Reachability;
use audit::probes::Kind;
pub(crate) use audit::probes::{Probe, Program};
use audit::{EmptyHost, Watcher};
use environment::files::transfer;
pub(crate) use environment::host::Host;
use guards::Policy;
use library::{AfterStop, Library, codecs};
pub(crate) use limits::{Interrupter, Stack};
use limits::{collector, crash};
use reset::Baseline;
use run::{Namespace, report};
use vm::engine_local::EngineLocal;
use vm::immortal::make_immortal;

/// An interpreter that is reused from run to run. It stays on the thread that booted it, starts no
/// other thread, and enforces every limit but `timeout` and `max_source`.
pub(crate) struct Engine {
    interpreter: Interpreter,
    library: Rc<Library>,
    policy: Rc<Policy>,
    /// The last grants that were found equal to the policy's. Most runs bring the same `Arc`, and
    /// so skip the comparison.
    last_grants: Arc<Grants>,
    interrupter: Interrupter,
    baseline: Baseline,
    /// Set when no reset could be trusted, as after a panic, which may leave the VM in any state.
    cannot_reset: bool,
}

impl Engine {
    /// Creates RustPython's process-wide types. That is a third of the first boot, and any thread
    /// can do it in advance.
    pub fn make_shared_types() {
        let _ = rustpython_vm::Context::genesis();
    }

    /// The calling thread must come from [`Stack::spawn`].
    pub fn boot(grants: &Grants, limits: Limits) -> Result<Self, String> {
        Self::boot_with(Baseline::take, grants, limits)
    }

    /// Boots sooner by taking no snapshot. The engine cannot be reset.
    pub fn boot_for_one_use(grants: &Grants, limits: Limits) -> Result<Self, String> {
        let mut engine = Self::boot_with(|_, _| Ok(Baseline::default()), grants, limits)?;
        engine.cannot_reset = true;
        limits::memory::mark_process_disposable();
        Ok(engine)
    }

    fn boot_with(
        baseline: fn(&Library, &VirtualMachine) -> PyResult<Baseline>,
        grants: &Grants,
        limits: Limits,
    ) -> Result<Self, String> {
        crash::catch(|| {
            let (interrupter, signals) = limits::install(environment::host::STOP_CALLBACKS);
            let interpreter = library::boot(signals);
            let (library, policy, baseline) = interpreter.enter(|vm| {
                let booted = || -> PyResult<_> {
                    let library = library::install(overrides::install, vm)?;
                    guards::install(&library, vm)?;
                    run::install(&library, vm)?;
                    guards::callers::install(&library, vm)?;
                    let baseline = baseline(&library, vm)?;
                    Ok((library, Policy::of(vm)?, baseline))
                };
                booted().map_err(|error| report::describe(&error, vm))
            })?;
            collector::freeze(&interpreter.global_state);
            let mut engine = Self {
                interpreter,
                library,
                last_grants: policy.grants.clone(),
                policy,
                interrupter,
                baseline,
                cannot_reset: false,
            };
            engine.configure(&Arc::new(grants.clone()), limits);
            allocator::open_account();
            Ok(engine)
        })?
    }

    /// Puts the next runs under these limits and grants. If the grants differ from the last run's,
    /// [`reset`](Self::reset) first.
    pub fn configure(&mut self, grants: &Arc<Grants>, limits: Limits) {
        limits::set(limits);
        if !Arc::ptr_eq(&self.last_grants, grants) {
            self.last_grants = grants.clone();
            if !self.policy.is_for(grants) {
                self.renew_policy(grants.clone());
            }
        }
    }

    fn renew_policy(&mut self, grants: Arc<Grants>) {
        let new = |vm: &_| guards::new_policy(grants, &self.policy, &self.library, vm);
        self.policy = self.interpreter.enter(new).install();
    }

    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    /// Imports every granted module, so that forks need not. The library is then never freed.
    pub fn preload(&mut self) {
        let mut modules = self.policy.granted_modules();
        // Beside the library it adds little, and each fork that grades would load it anew.
        if !modules.is_empty() {
            modules.push(run::HARNESS_MODULE.to_owned());
        }
        modules.push(codecs::PACKAGE.to_owned());
        if self.policy.rights.stdin {
            modules.extend(["_files", "_sys", "encodings.utf_8"].map(str::to_owned));
        }
        let load = || {
            self.baseline
                .extend(&modules, &self.library, &self.interpreter)
        };
        self.cannot_reset |= crash::catch(load) != Ok(true);
        let library = self.library.modules.clone().into();
        self.interpreter.enter(|vm| make_immortal(library, vm));
    }

    /// Imports `asyncio` ahead of a run. No limit applies, so no snippet may have run since the last
    /// reset. If it fails, the run's own import says why.
    pub fn load_asyncio(&mut self) {
        let load = |vm: &VirtualMachine| drop(self.library.load("asyncio", vm));
        self.cannot_reset |= crash::catch(|| self.interpreter.enter(load)).is_err();
    }

    /// Call in a forked worker. It gets its own random state, and is the process's only engine.
    pub fn after_fork(&mut self) {
        self.library.mark_for_reseed();
        limits::shared_locks::mark_only_engine();
        limits::memory::mark_process_disposable();
    }

    /// Runs a snippet in the globals that the last one left.
    pub fn run(&mut self, request: Request, host: Rc<dyn Host>) -> Ending {
        // A session may already hold more than this run's limit. Arming that limit could make the
        // first allocation abandon the thread.
        if u64::try_from(allocator::used()).is_ok_and(|held| held > request.limits.max_memory) {
            return Ending::Limit(Limit::MaxMemory);
        }
        // A fork may or may not have warmed up in these globals, which a replay must not notice.
        if request.environment.is_recorded && !environment::is_in_session() {
            Namespace::close();
            allocator::open_account();
        }
        environment::begin(host.clone(), &request.environment, self.policy.rights);
        // Moving a file runs no Python, yet it may bring a new session its seed.
        if request.transfer.is_some() && environment::random::starts_anew(request.environment.seed)
        {
            self.library.mark_for_reseed();
        }
        let mut is_usable = None;
        let ending = crash::catch(|| {
            self.interpreter.enter(|vm| {
                let after_stop = AfterStop::before_run(request.environment.is_in_session, vm);
                limits::arm(vm);
                let ending = match &request.transfer {
                    Some(transfer) => transfer::perform(transfer, vm)
                        .map_or_else(|raised| report::ending(&raised, vm), Ending::Finished),
                    None => run::execute(request, vm),
                };
                run::report_unseen(vm);
                is_usable = after_stop.after_run(vm);
                let halted = limits::disarm();
                if let (Some(Ending::Limit(_)), Ending::Raised { exception, .. }) =
                    (&halted, &ending)
                {
                    exception
                        .line
                        .inspect(|line| host.tell(Notice::StoppedAt(*line)));
                }
                halted.unwrap_or(ending)
            })
        });
        let ending = ending.unwrap_or_else(|panic| {
            (self.cannot_reset, is_usable) = (true, Some(false));
            // RustPython unwraps some results, and so can panic on the exception that stops a run.
            match limits::disarm() {
                Some(Ending::Limit(limit)) if limit != Limit::Timeout => Ending::Limit(limit),
                _ => Ending::Crashed(format!("the interpreter panicked: {panic}")),
            }
        });
        environment::end();
        if let Some(is_usable) = is_usable {
            allocator::uncounted(|| host.tell(Notice::Unwound { is_usable }));
        }
        match ending {
            // The caller's thread frees the exception. Give it a copy that is not charged to the
            // session.
            Ending::Raised { .. } => allocator::uncounted(|| ending.clone()),
            _ => ending,
        }
    }

    /// Walks every object that the allowlist lets a snippet reach.
    pub fn audit(&mut self) -> Result<Reachability, String> {
        self.inspect(|vm| audit::walk(&self.library, |_, _| (), vm))
    }

    /// The granted modules, each after those that it has imported.
    pub fn modules_in_order(&self) -> Vec<String> {
        let mut modules = self.policy.granted_modules();
        let imports = |name: &String| self.library.usage.with_imports(&[name.clone()].into());
        modules.sort_by_cached_key(|name| imports(name).len());
        modules
    }

    /// Runs `programs` in the same globals, and reports each forbidden value that enters their
    /// frames.
    pub fn watch(&mut self, programs: &[Program]) -> Result<Reachability, String> {
        // A session's first run starts from new globals, which would drop the tools.
        let first = Program::empty().request(limits::current());
        self.run(first, Rc::new(EmptyHost::default()));
        self.inspect(|vm| audit::probes::define_tools(&self.library, vm))?;
        let watcher = Watcher::default().install();
        let ran = self.run_all_watched(programs, &watcher);
        Watcher::uninstall();
        ran?;
        self.load_granted_as_in_a_run()?;
        self.inspect(|vm| audit::check_watched(&watcher, &self.library, vm))
    }

    /// Only within a run is what the programs changed in the library undone while a module loads.
    /// A module that fails here is reported by the check, which loads it again.
    fn load_granted_as_in_a_run(&self) -> Result<(), String> {
        let environment = Program::empty().request(limits::current()).environment;
        environment::begin(
            Rc::new(EmptyHost::default()),
            &environment,
            self.policy.rights,
        );
        let loaded = self.inspect(|vm| {
            for name in self.policy.granted_modules() {
                drop(self.library.load(&name, vm));
            }
            Ok(())
        });
        environment::end();
        loaded
    }

    fn run_all_watched(&mut self, programs: &[Program], watcher: &Watcher) -> Result<(), String> {
        for program in programs {
            let Program { name, kind, .. } = program;
            self.interpreter
                .enter(|vm| watcher.watch(name, program.max_steps(), vm));
            let host = Rc::new(EmptyHost::default());
            let ending = self.run(program.request(limits::current()), host);
            self.interpreter.enter(Watcher::pause);
            match (kind, ending) {
                (_, Ending::Crashed(reason)) => return Err(format!("{name}: {reason}")),
                (Kind::Plan, Ending::Finished(plan)) => {
                    self.run_all_watched(&Program::planned_calls(plan), watcher)?;
                }
                (Kind::Required, Ending::Finished(_)) | (Kind::Attempt, _) => {}
                (_, Ending::Raised { exception, .. }) => {
                    return Err(format!("{name}: {}", exception.traceback()));
                }
                (_, ending) => return Err(format!("{name}: {ending:?}")),
            }
        }
        Ok(())
    }

    fn inspect<T>(&self, work: impl FnOnce(&VirtualMachine) -> PyResult<T>) -> Result<T, String> {
        let work = |vm: &VirtualMachine| work(vm).map_err(|error| report::describe(&error, vm));
        crash::catch(|| self.interpreter.enter(work))?
    }

    /// Switches one guard off, to show that a check can fail.
    #[cfg(test)]
    pub fn disable_guard(&mut self, guard: &'static str) {
        vm::disabled_guard::DISABLED_GUARD.set(guard);
    }

    /// Forgets the globals and undoes all that snippets did. After `false`, the engine must be
    /// replaced.
    pub fn reset(&mut self) -> bool {
        let restore = || self.baseline.restore(&self.library, &self.interpreter);
        let is_clean = !self.cannot_reset && crash::catch(restore) == Ok(true);
        self.cannot_reset = !is_clean;
        if is_clean && self.policy.is_altered.get() {
            self.renew_policy(self.policy.grants.clone());
        }
        is_clean
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Not `Interpreter::finalize`: it sets a process-wide flag that is never cleared, and that
        // slows every other interpreter.
        let _ = crash::catch(|| {
            Namespace::close();
            self.baseline.release();
            guards::uninstall();
            library::uninstall();
            collector::free_everything(&self.interpreter.global_state);
        });
    }
}

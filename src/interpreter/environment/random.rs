//! Random bytes: the system's, or those that follow from a seed.

use std::cell::RefCell;

use chacha20::ChaCha20Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use malachite_bigint::{BigInt, Sign};
use rustpython_vm::builtins::PyBytes;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyResult, VirtualMachine};

use crate::interpreter::limits::memory;
use crate::interpreter::vm::wrappers::Original;

thread_local! {
    // Saved runs depend on this generator's output, so the algorithm must not change.
    static SEEDED: RefCell<Option<ChaCha20Rng>> = const { RefCell::new(None) };
}

pub(super) fn seed(seed: [u8; 32]) {
    SEEDED.set(Some(ChaCha20Rng::from_seed(seed)));
}

pub(super) fn unseed() {
    SEEDED.set(None);
}

pub fn urandom(length: usize, vm: &VirtualMachine) -> PyResult<PyBytes> {
    memory::reserve(length as u64, vm)?;
    let mut bytes = vec![0; length];
    SEEDED.with_borrow_mut(|seeded| match seeded {
        Some(generator) => {
            generator.fill_bytes(&mut bytes);
            Ok(())
        }
        None => {
            getrandom::fill(&mut bytes).map_err(|error| vm.new_runtime_error(error.to_string()))
        }
    })?;
    Ok(bytes.into())
}

/// Runs `work` on the system's randomness. A module may or may not be loaded already, so what it
/// draws while it loads must not advance the seeded sequence.
pub fn outside_run<T>(work: impl FnOnce() -> T) -> T {
    let seeded = SEEDED.take();
    let result = work();
    SEEDED.set(seeded);
    result
}

/// A seed for the generator behind `random`'s functions. It comes from a separate stream, so that
/// it does not advance [`urandom`].
pub fn shared_generator_seed(vm: &VirtualMachine) -> PyResult<BigInt> {
    let mut bytes = [0; 32];
    match SEEDED.with_borrow(|seeded| seeded.as_ref().map(ChaCha20Rng::get_seed)) {
        Some(seed) => {
            let mut generator = ChaCha20Rng::from_seed(seed);
            generator.set_stream(1);
            generator.fill_bytes(&mut bytes);
        }
        None => bytes.copy_from_slice(urandom(32, vm)?.as_bytes()),
    }
    Ok(BigInt::from_bytes_le(Sign::Plus, &bytes))
}

/// `Random.seed`. With no argument, RustPython's would bypass [`urandom`] and ask the system.
pub fn seed_generator(
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    if arguments.args.len() <= 2 && arguments.args.get(1).is_none_or(|seed| vm.is_none(seed)) {
        let seed = BigInt::from_bytes_le(Sign::Plus, urandom(32, vm)?.as_bytes());
        arguments.args.truncate(1);
        arguments.args.push(vm.ctx.new_int(seed).into());
    }
    original(arguments)
}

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
use crate::request::is_chosen_seed;

struct Seeded {
    /// The seed from which all randomness last started anew.
    origin: [u8; 32],
    /// Saved runs depend on this generator's output, so the algorithm must not change.
    generator: ChaCha20Rng,
}

thread_local! {
    static SEEDED: RefCell<Option<Seeded>> = const { RefCell::new(None) };
}

/// A later seed from the system renews only [`urandom`], so that two copies of a session draw
/// different secrets, and yet `random.seed` lasts. It changes nothing after a chosen one.
pub(super) fn seed(seed: [u8; 32]) {
    let generator = ChaCha20Rng::from_seed(seed);
    SEEDED.with_borrow_mut(|seeded| match seeded {
        Some(seeded) if !is_chosen_seed(&seed) => {
            if !is_chosen_seed(&seeded.origin) {
                seeded.generator = generator;
            }
        }
        _ => {
            let origin = seed;
            *seeded = Some(Seeded { origin, generator });
        }
    });
}

/// Whether a run that has begun with this seed starts `random`'s generator anew.
pub fn starts_anew(seed: Option<[u8; 32]>) -> bool {
    seed.is_some() && seed == origin()
}

fn origin() -> Option<[u8; 32]> {
    SEEDED.with_borrow(|seeded| seeded.as_ref().map(|it| it.origin))
}

pub(super) fn unseed() {
    SEEDED.set(None);
}

pub fn urandom(length: usize, vm: &VirtualMachine) -> PyResult<PyBytes> {
    memory::reserve(length as u64, vm)?;
    let mut bytes = vec![0; length];
    SEEDED.with_borrow_mut(|seeded| match seeded {
        Some(Seeded { generator, .. }) => {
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
    match origin() {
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

//! The system calls that a fork may make. Any other fails with `EPERM`.
//!
//! Installing a long filter costs more than a fork does. So the template installs it once, with the
//! calls that forking needs, and each fork adds a short one that takes those away again.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use libc::{
    FUTEX_PRIVATE_FLAG as PRIVATE, FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, MADV_DONTNEED,
    MADV_FREE, MADV_HUGEPAGE, MAP_ANONYMOUS, MAP_HUGETLB, MAP_LOCKED, MAP_PRIVATE, MAP_SHARED,
    PROT_EXEC, c_int, c_long,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// A test of one argument, by its position.
enum Argument {
    Is(u8, c_int),
    /// Of the bits in the first mask, exactly those in the second are set.
    Bits(u8, c_int, c_int),
}

use Argument::{Bits, Is};

const NOT_EXECUTABLE: Argument = Bits(2, PROT_EXEC, 0);
const PLAIN_MEMORY: Argument = Bits(
    3,
    MAP_ANONYMOUS | MAP_PRIVATE | MAP_SHARED | MAP_HUGETLB | MAP_LOCKED,
    MAP_ANONYMOUS | MAP_PRIVATE,
);

/// A call is allowed if it passes every test of one of its rows.
const ALLOWED: &[(c_long, &[Argument])] = &[
    // Talking to the caller. A fork has no other descriptors, and no way to get one.
    (libc::SYS_read, &[]),
    (libc::SYS_write, &[]),
    (libc::SYS_ppoll, &[]),
    // Allocators. No new code, no files, nothing shared.
    (libc::SYS_brk, &[]),
    (libc::SYS_mmap, &[NOT_EXECUTABLE, PLAIN_MEMORY]),
    (libc::SYS_mprotect, &[NOT_EXECUTABLE]),
    (libc::SYS_mremap, &[]),
    (libc::SYS_munmap, &[]),
    (libc::SYS_madvise, &[Is(2, MADV_DONTNEED)]),
    (libc::SYS_madvise, &[Is(2, MADV_FREE)]),
    (libc::SYS_madvise, &[Is(2, MADV_HUGEPAGE)]),
    // Locks and timed waits, within the process.
    (libc::SYS_futex, &[Is(1, PRIVATE | FUTEX_WAIT)]),
    (libc::SYS_futex, &[Is(1, PRIVATE | FUTEX_WAKE)]),
    (libc::SYS_futex, &[Is(1, PRIVATE | FUTEX_WAIT_BITSET)]),
    // `time` and `datetime`, and a sleep that resumes after the process was stopped.
    (libc::SYS_clock_gettime, &[]),
    (libc::SYS_clock_getres, &[]),
    (libc::SYS_clock_nanosleep, &[]),
    (libc::SYS_nanosleep, &[]),
    (libc::SYS_restart_syscall, &[]),
    // `random`, `secrets` and `uuid`.
    (libc::SYS_getrandom, &[]),
    // Rust's SIGSEGV handler restores the default action and returns, so that the fault is fatal.
    (libc::SYS_rt_sigaction, &[Is(0, libc::SIGSEGV)]),
    (libc::SYS_rt_sigaction, &[Is(0, libc::SIGBUS)]),
    (libc::SYS_rt_sigreturn, &[]),
    (libc::SYS_exit_group, &[]),
];

/// What the template needs as well, and a fork only until it has confined itself.
pub(super) const FORKING: [c_long; 9] = [
    libc::SYS_recvmsg,
    libc::SYS_clone,
    libc::SYS_close,
    libc::SYS_dup3,
    libc::SYS_getpid,
    libc::SYS_getppid,
    libc::SYS_prctl,
    libc::SYS_prlimit64,
    libc::SYS_seccomp,
];

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM.cast_unsigned());

pub(super) struct Filters {
    /// Refuses all but [`ALLOWED`] and [`FORKING`].
    pub template: BpfProgram,
    /// Refuses [`FORKING`].
    pub fork: BpfProgram,
}

pub(super) fn filters() -> Result<Filters, BackendError> {
    let forking = BTreeMap::from(FORKING.map(|call| (call, Vec::new())));
    let mut rules = forking.clone();
    for (call, tests) in ALLOWED {
        let alternatives = rules.entry(*call).or_default();
        if !tests.is_empty() {
            let conditions = tests.iter().map(condition).collect::<Result<_, _>>()?;
            alternatives.push(SeccompRule::new(conditions)?);
        }
    }
    let (allow, arch) = (SeccompAction::Allow, ARCH.try_into()?);
    Ok(Filters {
        template: SeccompFilter::new(rules, REFUSE, allow.clone(), arch)?.try_into()?,
        fork: SeccompFilter::new(forking, allow, REFUSE, arch)?.try_into()?,
    })
}

fn condition(test: &Argument) -> Result<SeccompCondition, BackendError> {
    let widen = |number: c_int| u64::from(number.cast_unsigned());
    let (position, comparison, value) = match *test {
        Is(position, value) => (position, SeccompCmpOp::Eq, value),
        Bits(position, mask, set) => (position, SeccompCmpOp::MaskedEq(widen(mask)), set),
    };
    SeccompCondition::new(position, SeccompCmpArgLen::Dword, comparison, widen(value))
}

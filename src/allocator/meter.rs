//! Counts each thread's memory.
//!
//! A block is tagged with the *account* that was charged for it, and freeing it credits only that
//! account. So no way of passing memory between runs or threads can lower a count.

use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64, Ordering};

use super::resident;

pub type Account = u32;

/// The tag of a block that no account was charged for.
const NOBODY: Account = 0;
/// The account of a thread that has opened none. It is never limited.
const UNOPENED: Account = Account::MAX;

/// Called before an allocation that passes the threshold of [`set_alarm_above`], or that comes from
/// too deep a stack. It is not called again while it runs, must not unwind, and need not return.
pub type Alarm = fn(AlarmCause);

/// Why an [`Alarm`] was called.
#[derive(Clone, Copy, Debug)]
pub enum AlarmCause {
    Memory,
    Stack,
}

struct Meter {
    account: Cell<Account>,
    /// Who is charged for new blocks: `account`, or [`NOBODY`].
    payer: Cell<Account>,
    used: Cell<isize>,
    /// Null, or where the highest `used` is kept.
    peak: Cell<*const AtomicIsize>,
    alarm_above: Cell<isize>,
    stack_limit: Cell<usize>,
    alarm: Cell<Option<Alarm>>,
}

/// Memory that other threads have freed for an account. RustPython lets them free a run's
/// generators and class members. Each entry holds an account in its upper half, and a number of
/// [`STEP`]s in its lower.
static REFUNDS: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];
const STEP: usize = 16;

thread_local! {
    // No destructor and no lazy start, so the allocator can use it at any time.
    static METER: Meter = const {
        Meter {
            account: Cell::new(UNOPENED),
            payer: Cell::new(NOBODY),
            used: Cell::new(0),
            peak: Cell::new(std::ptr::null()),
            alarm_above: Cell::new(isize::MAX),
            stack_limit: Cell::new(0),
            alarm: Cell::new(None),
        }
    };
}

/// Starts this thread's count anew, at zero.
pub fn open_account() {
    static OPENED: AtomicU32 = AtomicU32::new(0);
    let account = OPENED.fetch_add(1, Ordering::Relaxed) % (UNOPENED - 1) + 1;
    METER.with(|meter| {
        meter.account.set(account);
        meter.payer.set(account);
        meter.used.set(0);
    });
    resident::reopen();
}

/// If the allocator is not installed, estimates this thread's count from the kernel's statistics
/// instead. That *coarse* count changes only in [`update_coarse_count`] and [`recount_coarsely`].
pub fn count_coarsely_if_absent() {
    if !is_installed() {
        resident::start();
    }
}

/// Updates the coarse count, if there is one, and returns whether it is above the alarm's
/// threshold.
pub fn update_coarse_count() -> bool {
    resident::count_if_risen().is_some_and(|count| {
        METER.with(|meter| {
            meter.used.set(count);
            note_peak();
            count > meter.alarm_above.get()
        })
    })
}

/// Subtracts freed memory from a coarse count. This is slow.
pub fn recount_coarsely() {
    if let Some(count) = resident::count_in_use() {
        METER.with(|meter| meter.used.set(count));
    }
}

/// Whether [`Allocator`](super::Allocator) is this program's global allocator.
pub fn is_installed() -> bool {
    METER.with(|meter| {
        let (payer, before) = (meter.payer.replace(meter.account.get()), used());
        let probe = without_alarm(|| std::hint::black_box(Box::new(0_u64)));
        let is_counted = used() != before;
        meter.payer.set(payer);
        drop(probe);
        is_counted
    })
}

/// The bytes that this thread's account was charged for, less those that have been freed.
pub fn used() -> isize {
    METER.with(|meter| meter.used.get())
}

/// Credits this thread with what other threads have freed for it, and claims its entry in
/// [`REFUNDS`].
pub fn collect_refunds() {
    METER.with(|meter| {
        let account = meter.account.get();
        let entry = refunds(account).swap(u64::from(account) << 32, Ordering::Relaxed);
        if (entry >> 32) as Account == account {
            meter
                .used
                .update(|used| used - entry as u32 as isize * STEP as isize);
        }
    });
}

fn refunds(account: Account) -> &'static AtomicU64 {
    &REFUNDS[account as usize % REFUNDS.len()]
}

#[cold]
fn refund(account: Account, size: usize) {
    let steps = u32::try_from(size.div_ceil(STEP)).unwrap_or(0);
    // If another account has taken the entry, the block stays charged.
    let _ = refunds(account).try_update(Ordering::Relaxed, Ordering::Relaxed, |entry| {
        let is_open =
            (entry >> 32) as Account == account && (entry as u32).checked_add(steps).is_some();
        is_open.then(|| entry + u64::from(steps))
    });
}

pub fn set_alarm_above(bytes: isize) {
    METER.with(|meter| meter.alarm_above.set(bytes));
}

pub fn set_alarm(alarm: Option<Alarm>, stack_limit: usize) {
    METER.with(|meter| {
        meter.alarm.set(alarm);
        meter.stack_limit.set(stack_limit);
    });
}

/// Runs `work` without an alarm. What it allocates and frees still counts.
pub fn without_alarm<T>(work: impl FnOnce() -> T) -> T {
    let alarm = METER.with(|meter| meter.alarm.take());
    let result = work();
    METER.with(|meter| meter.alarm.set(alarm));
    result
}

/// Charges no one for what `work` allocates: memory that another thread will free, or that the
/// whole process shares. Whoever calls this bounds it some other way.
pub fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let payer = METER.with(|meter| meter.payer.replace(NOBODY));
    let result = work();
    METER.with(|meter| meter.payer.set(payer));
    result
}

/// An address in the caller's stack frame. Stacks grow downwards on every platform we build for.
#[inline(always)]
pub fn stack_position() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}

/// Charges this thread's payer for a new block, and returns the account to tag it with.
#[inline(always)]
pub fn charge(size: usize) -> Account {
    METER.with(|meter| {
        let payer = meter.payer.get();
        if payer != NOBODY {
            let used = meter.used.get() + cost(size);
            meter.used.set(used);
            if used > meter.alarm_above.get() {
                sound_alarm(AlarmCause::Memory);
            } else if stack_position() < meter.stack_limit.get() {
                sound_alarm(AlarmCause::Stack);
            }
        }
        payer
    })
}

/// # Safety
///
/// `gauge` must be null, or stay valid until this thread sets another.
pub unsafe fn set_peak_gauge(gauge: *const AtomicIsize) {
    METER.with(|meter| meter.peak.set(gauge));
}

/// Call it once a charged block exists: a request that fails is no part of the peak.
#[inline(always)]
pub fn note_peak() {
    METER.with(|meter| {
        // SAFETY: `set_peak_gauge` requires it.
        if let Some(peak) = unsafe { meter.peak.get().as_ref() }
            && meter.used.get() > peak.load(Ordering::Relaxed)
        {
            peak.store(meter.used.get(), Ordering::Relaxed);
        }
    });
}

#[inline(always)]
pub fn credit(account: Account, size: usize) {
    METER.with(|meter| {
        if account == meter.account.get() {
            meter.used.set(meter.used.get() - cost(size));
        } else if account != NOBODY {
            refund(account, size);
        }
    });
}

/// Undoes the [`credit`] of a block whose reallocation failed. It charges this thread's account,
/// even inside [`uncounted`].
pub fn undo_credit(size: usize) -> Account {
    METER.with(|meter| {
        meter.used.set(meter.used.get() + cost(size));
        meter.account.get()
    })
}

#[cold]
fn sound_alarm(cause: AlarmCause) {
    if let Some(alarm) = METER.with(|meter| meter.alarm.get()) {
        collect_refunds();
        without_alarm(|| alarm(cause));
    }
}

/// Blocks are rounded up to [`STEP`], so a million tiny ones cost more than they ask for. The cap
/// keeps the count from overflowing on a request that is bound to fail.
#[inline(always)]
fn cost(size: usize) -> isize {
    size.next_multiple_of(STEP).min(isize::MAX as usize / 2) as isize
}

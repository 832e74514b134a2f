//! A coarse count of a thread's memory from the kernel's statistics, where the allocator is absent.
//!
//! The kernel knows how much the whole process holds, and how many pages each thread has touched
//! for the first time (its page faults). It does not know which thread freed a page.

#![allow(unsafe_code)]

use std::cell::Cell;

/// Growth that another thread may have caused is divided by this.
const UNCERTAIN_DIVISOR: isize = 4;
const HUGE_PAGE: isize = 2 << 20;
/// A thread that allocates and frees large blocks keeps faulting without growing. At most this many
/// bytes of such faults can be blamed for later growth.
const MAX_UNEXPLAINED: isize = 128 << 20;

thread_local! {
    /// `None` on a thread that is not counted in this way.
    static ESTIMATE: Cell<Option<Estimate>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, Default)]
struct KernelStats {
    /// The process's resident bytes, less those backed by files.
    resident: isize,
    own_faults: isize,
    other_faults: isize,
    page: isize,
}

#[derive(Clone, Copy, Default)]
struct Estimate {
    last: KernelStats,
    /// The most bytes that this thread's faults can account for.
    touched: isize,
    /// Growth that the faults of all other threads cannot account for.
    certain: isize,
    /// Growth past the process's previous peak, as far as this thread's faults can account for it.
    likely: isize,
    peak: Option<isize>,
    /// Bytes of this thread's recent faults that `likely` has not yet matched with growth.
    unexplained: isize,
}

impl Estimate {
    fn from(last: KernelStats) -> Self {
        Self {
            last,
            ..Self::default()
        }
    }

    fn add(&mut self, now: KernelStats) {
        let last = std::mem::replace(&mut self.last, now);
        let growth = now.resident - last.resident;
        let own = now.own_faults - last.own_faults;
        let others = (now.other_faults - last.other_faults).max(0);
        // One fault can bring a huge page, which shows only as growth that small pages do not
        // explain.
        let left_over = (growth - (own + others) * now.page).max(0);
        let at_most = |faults: isize| faults * now.page + left_over.min(faults * HUGE_PAGE);
        self.touched += at_most(own);
        self.certain = (self.certain + growth - at_most(others)).clamp(0, self.touched);
        let peak = self.peak.get_or_insert(now.resident);
        let rise = (now.resident - *peak).max(0);
        *peak += rise;
        self.unexplained += at_most(own);
        self.likely += rise.min(self.unexplained);
        self.unexplained = (self.unexplained - rise).clamp(0, MAX_UNEXPLAINED);
    }

    fn count(&self) -> isize {
        let freed = self.peak.map_or(0, |peak| peak - self.last.resident);
        self.certain.max((self.likely - freed) / UNCERTAIN_DIVISOR)
    }
}

/// Counts this thread from now on, if the system has the statistics.
pub(super) fn start() {
    ESTIMATE.set(system::kernel_stats().map(Estimate::from));
}

/// Starts the count anew, at zero.
pub(super) fn reopen() {
    const LARGE: isize = 16 << 20;
    let Some(mut estimate) = ESTIMATE.get() else {
        return;
    };
    // The C library keeps what the last run freed, and the next run could reuse that uncounted.
    if estimate.touched > LARGE {
        system::release_free_memory();
        estimate.last = system::kernel_stats().unwrap_or(estimate.last);
    }
    ESTIMATE.set(Some(Estimate::from(estimate.last)));
}

/// The count, if it can have risen. Finding out that it cannot takes one quick system call.
pub(super) fn count_if_risen() -> Option<isize> {
    const FEW: isize = 16;
    let known = ESTIMATE.get()?.last.own_faults;
    (system::own_faults()? - known >= FEW).then(count)?
}

/// The count, without the memory that the C library holds free.
pub(super) fn count_in_use() -> Option<isize> {
    ESTIMATE.get()?;
    system::release_free_memory();
    count()
}

fn count() -> Option<isize> {
    let mut estimate = ESTIMATE.get()?;
    estimate.add(system::kernel_stats()?);
    ESTIMATE.set(Some(estimate));
    Some(estimate.count())
}

#[cfg(target_os = "linux")]
mod system {
    use super::KernelStats;

    pub(super) fn kernel_stats() -> Option<KernelStats> {
        let statm = std::fs::read_to_string("/proc/self/statm").ok()?;
        let mut pages = statm.split(' ').skip(1).map(str::parse::<isize>);
        let (resident, of_files) = (pages.next()?.ok()?, pages.next()?.ok()?);
        let (page, own_faults) = (rustix::param::page_size() as isize, own_faults()?);
        Some(KernelStats {
            resident: (resident - of_files) * page,
            own_faults,
            other_faults: faults(libc::RUSAGE_SELF)? - own_faults,
            page,
        })
    }

    pub(super) fn own_faults() -> Option<isize> {
        faults(libc::RUSAGE_THREAD)
    }

    fn faults(whose: libc::c_int) -> Option<isize> {
        let mut usage = std::mem::MaybeUninit::uninit();
        // SAFETY: the pointer is to `usage`, which is read only once it is filled in.
        let usage = unsafe {
            (libc::getrusage(whose, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())?
        };
        Some((usage.ru_minflt + usage.ru_majflt) as isize)
    }

    pub(super) fn release_free_memory() {
        #[cfg(target_env = "gnu")]
        // SAFETY: it touches only free blocks, under glibc's own locks.
        unsafe {
            libc::malloc_trim(0)
        };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) fn kernel_stats() -> Option<super::KernelStats> {
        None
    }

    pub(super) fn own_faults() -> Option<isize> {
        None
    }

    pub(super) fn release_free_memory() {}
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: isize = 1 << 20;
    const PAGE: isize = 4096;
    /// The number of faults that bring 2 MiB in small pages.
    const SMALL: isize = 512;

    /// Growth in MiB, own faults and others' faults.
    type Step = (isize, isize, isize);

    fn count_after(steps: &[Step]) -> isize {
        count_after_rounds(steps, 100)
    }

    /// The count in MiB, after `steps` are repeated `rounds` times.
    fn count_after_rounds(steps: &[Step], rounds: usize) -> isize {
        let mut now = KernelStats {
            page: PAGE,
            ..KernelStats::default()
        };
        let mut estimate = Estimate::from(now);
        estimate.add(now);
        for (growth, own, others) in steps.repeat(rounds) {
            now.resident += growth * MIB;
            now.own_faults += own;
            now.other_faults += others;
            estimate.add(now);
        }
        estimate.count() / MIB
    }

    #[test]
    fn a_thread_is_charged_for_its_own_growth() {
        assert_eq!(count_after(&[(2, SMALL, 0)]), 200);
        assert_eq!(count_after(&[(2, 1, 0)]), 200, "in huge pages");
        assert_eq!(count_after(&[(6, SMALL, 2 * SMALL)]), 200, "beside another");
        assert_eq!(count_after(&[(2, SMALL, 0), (-2, 0, 0)]), 0, "given back");
    }

    #[test]
    fn a_thread_is_not_charged_for_the_growth_of_others() {
        assert_eq!(count_after(&[(2, 0, SMALL)]), 0);
        assert_eq!(count_after(&[(2, 0, 1)]), 0, "in huge pages");
        let busy_then_idle = [vec![(0, SMALL, 0); 1000], vec![(2, 0, SMALL); 1000]].concat();
        assert_eq!(
            count_after_rounds(&busy_then_idle, 1),
            32,
            "after much work"
        );
    }

    #[test]
    fn growth_that_may_be_either_threads_counts_for_a_quarter() {
        // One thread keeps what it touches, and the other gives it back at once.
        assert_eq!(count_after(&[(2, SMALL, SMALL)]), 50);
        assert_eq!(count_after(&[(2, SMALL, 9 * SMALL)]), 50);
    }
}

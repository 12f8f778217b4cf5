//! Finding helper threads without ever waiting on work that is not this call's own.
//!
//! Rayon's global pool may be busy or blocked with the user's tasks, and a scope on it cannot end
//! until it has run every job. So a call from outside any pool takes only threads that are idle in a
//! pool of our own. A call from inside a pool uses that pool, and takes back the jobs that no
//! thread has come for.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use rayon_core::{Scope, ThreadPool, ThreadPoolBuilder};

/// About 4 µs: longer than most waits between the parts of a step.
const SPINS: usize = 256;
/// About as long as it takes to sleep and be woken.
const YIELDS: usize = 128;
/// Long enough for rayon to note the end of a job that has just returned.
const SETTLING_SPINS: usize = 32;

/// One thread fewer than the global pool has, as the caller works too. `None` if they cannot start.
static OWN_POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();

/// The threads of that pool that no call has reserved.
static IDLE: LazyLock<AtomicUsize> = LazyLock::new(|| {
    let pool = OWN_POOL.get_or_init(|| {
        let named = ThreadPoolBuilder::new().thread_name(|index| format!("feedforward-{index}"));
        named.num_threads(rayon_core::current_num_threads().max(2) - 1).build().ok()
    });
    AtomicUsize::new(pool.as_ref().map_or(0, ThreadPool::current_num_threads))
});

/// Waits a short while for `is_ready`, and returns whether it came true. After a few microseconds it
/// offers its core to other threads, since the one that it waits for may be among them.
#[inline]
pub fn wait_briefly(is_ready: impl Fn() -> bool) -> bool {
    (0..SPINS + YIELDS).any(|tries| {
        is_ready() || {
            if tries < SPINS {
                std::hint::spin_loop()
            } else {
                std::thread::yield_now()
            }
            false
        }
    })
}

/// Runs `lead` on this thread. Whenever it calls its argument, `help` is started on other threads,
/// until it is running on `wanted` of them or on all that are free.
pub fn with_helpers(wanted: usize, help: &(dyn Fn() + Sync), lead: &mut dyn FnMut(&dyn Fn())) {
    let in_a_pool = rayon_core::current_thread_index().is_some();
    let reserved = !in_a_pool || own_pool().and_then(ThreadPool::current_thread_index).is_some();
    let count = if reserved { reserve(wanted) } else { wanted };
    let helpers = Helpers { count, reserved, unstarted: 0.into(), unfinished: 0.into() };
    match own_pool() {
        _ if count == 0 => lead(&|| ()),
        Some(pool) if reserved => pool.in_place_scope(|scope| helpers.serve(scope, help, lead)),
        _ => rayon_core::in_place_scope(|scope| helpers.serve(scope, help, lead)),
    }
}

fn own_pool() -> Option<&'static ThreadPool> {
    OWN_POOL.get()?.as_ref()
}

/// Takes up to `wanted` idle threads of our own pool, and returns how many.
fn reserve(wanted: usize) -> usize {
    let take = |idle: usize| Some(idle.saturating_sub(wanted));
    IDLE.fetch_update(Ordering::AcqRel, Ordering::Acquire, take).map_or(0, |idle| idle.min(wanted))
}

/// The jobs of one call.
struct Helpers {
    count: usize,
    /// Whether their threads were taken from [`IDLE`].
    reserved: bool,
    unstarted: AtomicUsize,
    unfinished: AtomicUsize,
}

impl Helpers {
    fn serve<'a>(
        &'a self,
        scope: &Scope<'a>,
        help: &'a (dyn Fn() + Sync),
        lead: &mut dyn FnMut(&dyn Fn()),
    ) {
        lead(&|| {
            for _ in self.unfinished.load(Ordering::Relaxed)..self.count {
                self.unstarted.fetch_add(1, Ordering::Relaxed);
                self.unfinished.fetch_add(1, Ordering::Relaxed);
                scope.spawn(move |_| {
                    self.unstarted.fetch_sub(1, Ordering::Relaxed);
                    help();
                    self.unfinished.fetch_sub(1, Ordering::Release);
                });
            }
        });
        self.wait();
    }

    /// Returns when the scope can end at once. A thread that waited there would sleep, or, in a
    /// pool, take up one of the user's tasks.
    fn wait(&self) {
        // Jobs are stolen oldest first, so while one of ours is here, it is the newest.
        while self.unstarted.load(Ordering::Relaxed) > 0
            && rayon_core::yield_local() == Some(rayon_core::Yield::Executed)
        {}
        let are_done = || self.unfinished.load(Ordering::Acquire) == 0;
        wait_briefly(are_done);
        if rayon_core::current_thread_index().is_some() {
            while !are_done() {
                std::thread::sleep(Duration::from_micros(20));
            }
            (0..SETTLING_SPINS).for_each(|_| std::hint::spin_loop());
        }
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        if self.reserved {
            IDLE.fetch_add(self.count, Ordering::AcqRel);
        }
    }
}

//! Threads that stay together for many rounds of tasks.
//!
//! Each thread has a seat, and a round deals its tasks to the seats in the same way every time. So a
//! task finds its data in the cache where the last round left it. A thread that runs out of tasks
//! takes those that others have not begun, and so nobody waits for a thread that is slow to come.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread::Thread;

use super::pool::{wait_briefly, with_helpers};

/// A value that passes between threads from round to round. The rounds keep readers and writers
/// apart, so nobody waits for it. It shares no cache line with its neighbours.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Slot<V>(RwLock<V>);

impl<V> Slot<V> {
    pub fn new(value: V) -> Self {
        Self(RwLock::new(value))
    }

    pub fn read(&self) -> RwLockReadGuard<'_, V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, V> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One thread's tasks in this round.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    is_taken: AtomicBool,
    /// The number after that of its last task.
    end: AtomicUsize,
    unstarted: AtomicUsize,
    unfinished: AtomicUsize,
}

struct Team<'a> {
    /// The first is the leader's.
    seats: Vec<Seat>,
    run: &'a (dyn Fn(usize, usize) + Sync),
    leader: Thread,
    leader_sleeps: AtomicBool,
    is_over: AtomicBool,
    /// From the user's code in a task, for the leader to pass on.
    panic: std::sync::Mutex<Option<Box<dyn Any + Send>>>,
}

/// Runs this many tasks.
pub type RunRound<'a> = &'a dyn Fn(usize);

/// Runs `lead` on this thread, with up to `threads` − 1 others at hand. Each call of its argument
/// with a count is a round: it returns after `run(seat, task)` for every task below that count,
/// where `seat` is below `threads`, and differs between calls that overlap.
pub fn with_team(
    threads: usize,
    run: &(dyn Fn(usize, usize) + Sync),
    lead: &mut dyn FnMut(RunRound),
) {
    let team = Team {
        seats: (0..threads).map(|_| Seat::default()).collect(),
        run,
        leader: std::thread::current(),
        leader_sleeps: false.into(),
        is_over: false.into(),
        panic: None.into(),
    };
    with_helpers(threads - 1, &|| team.help(), &mut |call_helpers| {
        lead(&|tasks| team.round(tasks, call_helpers));
        team.is_over.store(true, Relaxed);
    });
}

impl Team<'_> {
    fn round(&self, tasks: usize, call_helpers: &dyn Fn()) {
        let first_task = |seat: usize| (seat * tasks).div_ceil(self.seats.len());
        for (index, seat) in self.seats.iter().enumerate().rev() {
            let (start, end) = (first_task(index), first_task(index + 1));
            seat.end.store(end, Relaxed);
            seat.unfinished.store(end - start, Relaxed);
            seat.unstarted.store(end - start, Release);
        }
        call_helpers();
        self.work(0);

        let is_done = || self.seats.iter().all(|seat| seat.unfinished.load(SeqCst) == 0);
        if !wait_briefly(is_done) {
            self.leader_sleeps.store(true, SeqCst);
            while !is_done() {
                std::thread::park();
            }
            self.leader_sleeps.store(false, Relaxed);
        }
        if let Some(panic) = self.panic.lock().ok().and_then(|mut panic| panic.take()) {
            resume_unwind(panic);
        }
    }

    /// Serves until the team is done or has no work for a while. Then the thread goes back to its
    /// pool, to sleep there, and the next round calls it again.
    fn help(&self) {
        let (count, usual) =
            (self.seats.len() - 1, rayon_core::current_thread_index().unwrap_or(0));
        let mut seats = (usual..usual + count).map(|seat| 1 + seat % count);
        let Some(own) = seats.find(|&seat| !self.seats[seat].is_taken.swap(true, Acquire)) else {
            return;
        };
        let has_tasks = || self.seats[own].unstarted.load(Relaxed) > 0;
        let is_over = || self.is_over.load(Relaxed);
        self.work(own);
        while wait_briefly(|| has_tasks() || is_over()) && !is_over() {
            self.work(own);
        }
        self.seats[own].is_taken.store(false, Release);
    }

    /// Runs the tasks of seat `own`, and then any that are left elsewhere.
    fn work(&self, own: usize) {
        for seat in self.seats[own..].iter().chain(&self.seats[..own]) {
            let take_one = |left: usize| left.checked_sub(1);
            while let Ok(left) = seat.unstarted.fetch_update(Acquire, Relaxed, take_one) {
                let task = seat.end.load(Relaxed) - left;
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (self.run)(own, task))) {
                    self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(panic);
                }
                if seat.unfinished.fetch_sub(1, SeqCst) == 1 && self.leader_sleeps.load(SeqCst) {
                    self.leader.unpark();
                }
            }
        }
    }
}

//! Sharing tasks between threads. Callers make tasks whose results do not depend on who runs them.

#[cfg(feature = "parallel")]
mod pool;
#[cfg(feature = "parallel")]
mod team;

#[cfg(feature = "parallel")]
pub use team::{RunRound, Slot, with_team};

/// Below this many multiply-adds a thread's share does not pay for handing it over.
const WORK_PER_THREAD: usize = 1 << 20;

/// Whether `work` multiply-adds would be shared on a machine with threads to spare.
#[inline]
pub fn could_share(work: usize) -> bool {
    work >= 2 * WORK_PER_THREAD
}

/// How many threads, up to `limit`, are worth using for `work` multiply-adds.
#[inline]
pub fn worth(work: usize, limit: usize) -> usize {
    match (work / WORK_PER_THREAD).min(limit) {
        #[cfg(feature = "parallel")]
        wanted @ 2.. => wanted.min(rayon_core::current_num_threads()),
        _ => 1,
    }
}

/// As [`worth`], for a call that may find the threads asleep: waking one takes tens of microseconds.
#[inline]
pub fn worth_waking(work: usize) -> usize {
    worth(work / 4, usize::MAX)
}

/// As [`worth`], for a team that stays together: it hands a share over in half the time.
#[cfg(feature = "parallel")]
#[inline]
pub fn worth_in_team(work: usize, limit: usize) -> usize {
    worth(work.saturating_mul(2), limit)
}

/// Runs every task, with one thread for each of `workers`, which are their scratch.
#[inline]
pub fn share<W: Send, Task: Send>(
    workers: &mut [W],
    tasks: impl Iterator<Item = Task>,
    run: impl Fn(&mut W, Task) + Sync,
) {
    let mut queue = Queue::new(workers, run);
    for task in tasks {
        queue.submit(task);
    }
    queue.finish();
}

/// [`share`] for tasks that come from nested loops. A lone worker runs each as it comes.
pub struct Queue<'a, W, Task, Run> {
    workers: &'a mut [W],
    waiting: Vec<Task>,
    run: Run,
}

impl<'a, W: Send, Task: Send, Run: Fn(&mut W, Task) + Sync> Queue<'a, W, Task, Run> {
    #[inline(always)]
    pub fn new(workers: &'a mut [W], run: Run) -> Self {
        Self { workers, waiting: Vec::new(), run }
    }

    #[inline(always)]
    pub fn submit(&mut self, task: Task) {
        if cfg!(feature = "parallel") && self.workers.len() > 1 {
            self.waiting.push(task);
        } else {
            (self.run)(&mut self.workers[0], task);
        }
    }

    #[inline(always)]
    pub fn finish(self) {
        #[cfg(feature = "parallel")]
        if !self.waiting.is_empty() {
            run_all(self.workers, self.waiting, self.run);
        }
    }
}

/// One round of a team.
#[cfg(feature = "parallel")]
fn run_all<W: Send, Task: Send>(
    workers: &mut [W],
    tasks: Vec<Task>,
    run: impl Fn(&mut W, Task) + Sync,
) {
    use std::sync::Mutex;
    let workers: Vec<_> = workers.iter_mut().take(tasks.len()).map(Mutex::new).collect();
    let tasks: Vec<_> = tasks.into_iter().map(|task| Mutex::new(Some(task))).collect();
    let run_one = |seat: usize, task: usize| {
        // A worker's lock fails only after a panic, which the round passes on.
        if let (Ok(mut worker), Ok(mut task)) = (workers[seat].lock(), tasks[task].lock()) {
            run(&mut worker, task.take().expect("a task is run once"));
        }
    };
    with_team(workers.len(), &run_one, &mut |round| round(tasks.len()));
}

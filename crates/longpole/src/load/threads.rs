//! Threads that mostly wait for the network, and take turns at the cores.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::thread;

/// Maps in order, on threads that may block, as those of rayon must not.
pub(super) fn on_threads<I: Send, O: Send>(threads: usize, items: Vec<I>, work: impl Fn(I) -> O + Sync) -> Vec<O> {
    let (count, queue) = (items.len(), Mutex::new(items.into_iter().enumerate()));
    let next = || queue.lock().expect("no thread panicked").next();
    let drain = || std::iter::from_fn(next).map(|(at, item)| (at, work(item))).collect::<Vec<_>>();
    let done: BTreeMap<_, _> = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads.min(count)).map(|_| scope.spawn(drain)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no thread panicked")).collect()
    });
    done.into_values().collect()
}

/// Lets only so many threads work at a time, so that memory follows the cores and not the requests.
pub(super) struct Turns {
    free: Mutex<usize>,
    freed: Condvar,
}

pub(super) struct Turn<'a>(&'a Turns);

impl Turns {
    pub(super) fn new(count: usize) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    pub(super) fn wait(&self) -> Turn<'_> {
        let free = self.free.lock().expect("no thread panicked");
        *self.freed.wait_while(free, |free| *free == 0).expect("no thread panicked") -= 1;
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().expect("no thread panicked") += 1;
        self.0.freed.notify_one();
    }
}

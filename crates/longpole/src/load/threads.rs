//! Maps in order on threads that may wait for the network, as those of rayon must not.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};
use std::thread;

pub(super) fn on_threads<I: Send, O: Send>(threads: usize, items: Vec<I>, work: impl Fn(I) -> O + Sync) -> Vec<O> {
    numbered(threads.min(items.len()), items.into_iter().enumerate(), |_, item| work(item))
}

/// Many threads `fetch` and few `read`, so that memory follows the cores and not the requests.
pub(super) fn fetch_and_read<I: Send, O: Send>(
    [fetchers, readers]: [usize; 2],
    items: Vec<I>,
    fetch: impl Fn(&mut I) + Sync,
    read: impl Fn(I) -> O + Sync,
) -> Vec<O> {
    let (count, (sender, fetched)) = (items.len(), mpsc::sync_channel(0));
    let fetch = &fetch;
    thread::scope(|scope| {
        scope.spawn(move || {
            numbered(fetchers.min(count), items.into_iter().enumerate(), |at, mut item| {
                fetch(&mut item);
                sender.send((at, item)).expect("no thread panicked");
            })
        });
        numbered(readers.min(count), fetched.into_iter(), |_, item| read(item))
    })
}

/// Items may come in any order; the results are in that of their numbers.
fn numbered<I, O: Send>(
    threads: usize,
    items: impl Iterator<Item = (usize, I)> + Send,
    work: impl Fn(usize, I) -> O + Sync,
) -> Vec<O> {
    let queue = Mutex::new(items);
    let next = || queue.lock().expect("no thread panicked").next();
    let drain = || std::iter::from_fn(next).map(|(at, item)| (at, work(at, item))).collect::<Vec<_>>();
    let done: BTreeMap<_, _> = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(drain)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no thread panicked")).collect()
    });
    done.into_values().collect()
}

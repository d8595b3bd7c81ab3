//! Shares numbered jobs among threads.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Runs jobs `0..jobs` with a thread for each worker. Stops at a failure, and gives that of the earliest job.
pub(super) fn share_out<W: Send, E: Send>(
    workers: &mut [W],
    jobs: usize,
    work: impl Fn(&mut W, usize) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let next = AtomicUsize::new(0);
    let run = |worker: &mut W| {
        let mut jobs_left = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&job| job < jobs);
        let failure = jobs_left.find_map(|job| Some((job, work(worker, job).err()?)));
        failure.inspect(|_| next.store(jobs, Relaxed))
    };
    std::thread::scope(|scope| {
        let (first, others) = workers.split_first_mut().expect("there is a worker");
        let others = others.iter_mut().take(jobs.saturating_sub(1));
        let threads: Vec<_> = others.map(|worker| scope.spawn(|| run(worker))).collect();
        let ours = run(first);
        let theirs = threads.into_iter().map(|thread| thread.join().expect("a worker does not panic"));
        theirs.chain([ours]).flatten().min_by_key(|&(job, _)| job).map_or(Ok(()), |(_, error)| Err(error))
    })
}

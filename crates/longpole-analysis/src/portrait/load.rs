//! What tasks were doing in equal slices of the run.

use longpole_model::portrait::Load;
use longpole_model::stats::share;
use longpole_model::{Run, Task};

use super::since_start;
use crate::context::Context;

const LOAD_SLICES: u64 = 1500;
const GC_SLICES: u64 = 120;

pub fn slots(cx: &Context<'_>) -> Load {
    let run = cx.run;
    let (slice_ms, task_ms) = spread(run, LOAD_SLICES, |_| 1.0);
    let mut load = Load { slice_ms, ..Load::default() };
    for (from, task_ms) in (run.started..).step_by(slice_ms as usize).zip(task_ms) {
        let to = (from + slice_ms as i64).min(run.as_of);
        let held_ms = cx.capacity.held(from, to, |level| level.slots);
        load.slots.push(share(held_ms, (to - from) as f64));
        // The driver logs a finish after the next launch, so a full cluster sums to slightly more than it has.
        load.running.push(share(task_ms.min(held_ms), (to - from) as f64));
    }
    load
}

/// A task says how long it paused but not when, so its pauses are spread over its whole time.
pub fn gc_shares(run: &Run) -> Vec<(u64, f64)> {
    let (slice_ms, task_ms) = spread(run, GC_SLICES, |task| f64::from(task.measured));
    let (_, gc_ms) = spread(run, GC_SLICES, |task| share(task.time().gc, task.duration_ms.into()));
    let middles = (0..).map(|slice| (slice * slice_ms + slice_ms / 2).min(run.duration_ms()));
    middles.zip(gc_ms.into_iter().zip(task_ms)).map(|(middle, (gc, all))| (middle, share(gc, all))).collect()
}

/// The length of a slice, and for each slice the sum over attempts of their time in it, weighted.
fn spread(run: &Run, slices: u64, weight: impl Fn(&Task) -> f64) -> (u64, Vec<f64>) {
    let slice_ms = run.duration_ms().div_ceil(slices).max(1);
    let mut sums = vec![0.0; run.duration_ms().div_ceil(slice_ms) as usize];
    for task in run.stages.iter().flat_map(|stage| stage.attempts()) {
        let (from, to, weight) = (since_start(run, task.launched), since_start(run, task.finished()), weight(task));
        for slice in from / slice_ms..to.div_ceil(slice_ms) {
            let overlap = to.min((slice + 1) * slice_ms) - from.max(slice * slice_ms);
            sums[slice as usize] += weight * overlap as f64;
        }
    }
    (slice_ms, sums)
}

//! Judges a run that is still going: how far each stage is, and what is worth an alert now.

mod alarms;
mod concerns;
mod progress;

pub use alarms::Alarms;
use longpole_model::live::{Snapshot, Subject};
use longpole_model::{Run, Status};

use crate::{Options, with_context};

/// The rule of a stage that is past its time limit, which is the one that the circuit breaker acts on.
pub const STAGE_TIME: &str = "stage-time";

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A task that is slower than the rest by less than this is no tail, and a loss of less is no alert.
    pub least_ms: u64,
    pub deviation_ms: Option<u64>,
    pub stage_ms: Option<u64>,
}

pub fn snapshot(run: &Run, limits: Limits, options: &Options) -> Snapshot {
    with_context(run, options, |cx| {
        let running = cx.stages.iter().filter(|view| view.status == Status::Running);
        let running: Vec<_> = running.map(|view| (view, progress::of(cx, view))).collect();
        let mut concerns = concerns::find(cx, &running, limits);
        concerns.retain(|concern| !options.ignores(concern.rule));
        Snapshot {
            subject: Subject::of(run),
            elapsed_ms: run.duration_ms(),
            slots: progress::slots(run),
            stages_done: (run.stages.len() - running.len()) as u64,
            stages: running.into_iter().map(|(_, progress)| progress).collect(),
            concerns,
        }
    })
}

//! Memory peaks and GC, over the run and by stage.

use std::collections::BTreeMap;

use longpole_model::portrait::{Memory, StagePeak};
use longpole_model::{MemoryPeaks, Run, Stage};

use super::{load, name, since_start};
use crate::advice::memory;
use crate::context::Context;

const SLICES: u64 = 120;

pub fn portray(cx: &Context<'_>) -> Memory {
    let run = cx.run;
    let mut peaks = MemoryPeaks::default();
    run.executors.iter().for_each(|executor| peaks.raise(&executor.peaks));
    let task_peak_by_stage = highest(run, |stage| stage.attempts().map(|task| task.peak_memory_bytes).max());
    Memory {
        heap_bytes: memory::heap(cx),
        peaks,
        task_peak_bytes: task_peak_by_stage.iter().map(|peak| peak.bytes).max().unwrap_or(0),
        disk_spill_bytes: run.stages.iter().map(|stage| stage.totals.disk_spill_bytes).fold(0, u64::saturating_add),
        gc_shares: load::gc_shares(run),
        heap_by_stage: highest(run, |stage| stage.peaks.heap),
        task_peak_by_stage,
        gc_logs: run.gc_logs.clone(),
    }
}

fn highest(run: &Run, peak: impl Fn(&Stage) -> Option<u64>) -> Vec<StagePeak> {
    let slice_ms = run.duration_ms().div_ceil(SLICES).max(1);
    let mut by_slice: BTreeMap<u64, StagePeak> = BTreeMap::new();
    for stage in &run.stages {
        let Some(bytes @ 1..) = peak(stage) else { continue };
        let peak = StagePeak { stage: name(stage), at: since_start(run, stage.ended), bytes };
        let kept = by_slice.entry(peak.at / slice_ms).or_insert(peak);
        if bytes > kept.bytes {
            *kept = peak;
        }
    }
    by_slice.into_values().collect()
}

//! What each executor did, and which of them the timeline draws.

use std::cmp::Reverse;

use longpole_model::portrait::{Bar, ExecutorPortrait, Mark};
use longpole_model::stats::share;
use longpole_model::{Executor, Run, Totals};

use super::{lanes, name, since_start, tasks};
use crate::context::Context;
use crate::evidence::exits::is_release;

const MOST_LISTED: usize = 300;
const MOST_DRAWN: usize = 64;
/// An executor with more slots has its tasks drawn over each other.
const MOST_LANES: u32 = 64;

pub fn portray(cx: &Context<'_>) -> Vec<ExecutorPortrait> {
    let run = cx.run;
    let mut portraits: Vec<_> = run.executors.iter().map(|executor| blank(run, executor)).collect();
    let mut longest_outlier_ms = vec![0; portraits.len()];
    let attempts = || cx.stages.iter().flat_map(|view| tasks::marked(cx, view).map(move |it| (view.stage, it)));
    for (_, (task, mark)) in attempts() {
        let at = task.executor as usize;
        portraits[at].totals.add(task);
        portraits[at].failed_tasks += u64::from(mark == Mark::Failed);
        portraits[at].slow_tasks += u64::from(mark == Mark::Slow);
        if mark >= Mark::Slow {
            longest_outlier_ms[at] = task.duration_ms.max(longest_outlier_ms[at]);
        }
    }
    let mut order: Vec<usize> = (0..portraits.len()).collect();
    order.sort_by_key(|&at| Reverse((longest_outlier_ms[at], portraits[at].died, portraits[at].totals.run_ms)));
    order.truncate(MOST_LISTED);

    let mut bars: Vec<Option<Vec<Bar>>> = vec![None; portraits.len()];
    order.iter().take(MOST_DRAWN).for_each(|&at| bars[at] = Some(Vec::new()));
    for (stage, (task, mark)) in attempts() {
        let Some(bars) = &mut bars[task.executor as usize] else { continue };
        let (from, to) = (since_start(run, task.launched), since_start(run, task.finished()));
        let (stage, partition, longest_ms) = (name(stage), task.partition, task.duration_ms);
        bars.push(Bar { from, to, stage, partition, mark, tasks: 1, longest_ms, busy_ms: to - from });
    }
    let finish = |at: usize| {
        let (portrait, slots) = (&portraits[at], run.executors[at].slots);
        let slot_ms = (portrait.to - portrait.from) as f64 * f64::from(slots);
        ExecutorPortrait {
            busy: share(portrait.totals.time.total(), slot_ms).min(1.0),
            lanes: bars[at].take().map(|bars| lanes::pack(bars, slots.clamp(1, MOST_LANES))).unwrap_or_default(),
            ..portrait.clone()
        }
    };
    let mut listed: Vec<_> = order.into_iter().map(finish).collect();
    lanes::fit(listed.iter_mut().flat_map(|executor| &mut executor.lanes).collect(), run.duration_ms());
    listed
}

fn blank(run: &Run, executor: &Executor) -> ExecutorPortrait {
    ExecutorPortrait {
        id: executor.id.clone(),
        host: executor.host.clone(),
        cores: executor.cores,
        from: since_start(run, executor.added),
        to: since_start(run, executor.removed.unwrap_or(run.as_of).max(executor.added)),
        removal_reason: executor.removal_reason.clone(),
        died: executor.removal_reason.as_deref().is_some_and(|reason| !is_release(reason)),
        totals: Totals::default(),
        failed_tasks: 0,
        slow_tasks: 0,
        busy: 0.0,
        peaks: executor.peaks,
        lanes: Vec::new(),
    }
}

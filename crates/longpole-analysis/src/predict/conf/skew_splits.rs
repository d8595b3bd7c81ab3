//! Hot partitions that AQE would split under other settings, or no longer split.

use std::rc::Rc;

use longpole_model::OperatorKind::ShuffleRead;
use longpole_model::settings::*;
use longpole_model::{Estimate, Task};
use rustc_hash::FxHashMap;

use crate::advice::skew_join;
use crate::context::{Context, StageView};
use crate::cost::constants::{PIECE_MS, SMALLER_TASKS};
use crate::cost::{self, Change};
use crate::evidence::skew::Skew;

pub const KEYS: [&str; 6] = [AQE, SKEW_JOIN, SKEW_THRESHOLD, SKEW_FACTOR, FORCE_SKEW_JOIN, ADVISORY_SIZE];

/// With a note of what they do.
pub fn changes<'a>(
    cx: &Context<'_>,
    view: &StageView<'_>,
    settings: Effective<'_>,
) -> Option<(Vec<Change<'a>>, String)> {
    undone(view, settings).or_else(|| made(cx, view, settings))
}

fn made<'a>(cx: &Context<'_>, view: &StageView<'_>, settings: Effective<'_>) -> Option<(Vec<Change<'a>>, String)> {
    let Skew::Join(skewed) = Skew::of(cx, view)? else { return None };
    let pieces = skew_join::assess(cx, view, &skewed, settings).pieces.filter(|&pieces| pieces > 1)?;
    let by_task: FxHashMap<u32, u32> = view.tail(cx).hot.iter().map(|hot| (hot.task.id, pieces)).collect();
    let hot = by_task.clone();
    let cheaper =
        cost::trim(SMALLER_TASKS, move |task| if hot.contains_key(&task.id) { task.duration_ms.into() } else { 0.0 });
    let note = format!("AQE splits the hot partition of stage {} in {pieces}", view.id);
    Some((vec![cheaper, Change::Split { pieces: by_task, piece_ms: PIECE_MS }], note))
}

fn undone<'a>(view: &StageView<'_>, settings: Effective<'_>) -> Option<(Vec<Change<'a>>, String)> {
    let counts = view.all(ShuffleRead).filter_map(|(_, read)| {
        Some((
            read.value("number of skewed partition splits")? as usize,
            read.value("number of skewed partitions")? as usize,
        ))
    });
    let (splits, partitions) = counts.max().filter(|&(splits, partitions)| splits > partitions && partitions > 0)?;
    // The log does not say which tasks are the pieces, but those of one partition are neighbours, and full-sized.
    let mut tasks: Vec<&Task> = view.tasks.iter().collect();
    tasks.sort_by_key(|task| task.partition);
    let size = |tasks: &[&Task]| tasks.iter().map(|task| task.shuffle_read_bytes).sum::<u64>();
    let pieces = tasks.windows(splits).max_by_key(|window| size(window))?;
    let is_turned_off =
        [AQE, SKEW_JOIN, FORCE_SKEW_JOIN].iter().any(|key| view.settings().is_on(key) && !settings.is_on(key));
    let (threshold, was) = (settings.bytes(SKEW_THRESHOLD), view.settings().bytes(SKEW_THRESHOLD));
    if !is_turned_off && (threshold <= was || threshold < Some(size(pieces) / partitions as u64)) {
        return None;
    }
    let mut removed: FxHashMap<u32, f64> = FxHashMap::default();
    for partition in pieces.chunks(splits.div_ceil(partitions)) {
        let others = partition[1..].iter().map(|task| (task.id, f64::from(task.duration_ms)));
        removed.insert(partition[0].id, -others.clone().map(|(_, ms)| ms).sum::<f64>());
        removed.extend(others);
    }
    let removable = Rc::new(move |task: &Task| removed.get(&task.id).copied().unwrap_or(0.0));
    let note = format!("AQE no longer splits the hot partition of stage {}", view.id);
    Some((vec![Change::Trim { removable, share: Estimate::exactly(1.0) }], note))
}

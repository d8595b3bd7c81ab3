//! Puts an executor's tasks on its slots, and merges short ones until a page can hold them all.

use std::cmp::Reverse;

use longpole_model::portrait::{Bar, Mark};

const MOST_BARS: usize = 20_000;
/// So many marked tasks, the longest, keep a bar of their own however short they are.
const MOST_OUTLIERS: usize = 2000;

/// The log does not say which slot ran a task, so each takes the first that is free, or else the one that frees first.
pub fn pack(mut bars: Vec<Bar>, slots: u32) -> Vec<Vec<Bar>> {
    bars.sort_by_key(|bar| bar.from);
    let mut lanes = vec![Vec::<Bar>::new(); slots as usize];
    for bar in bars {
        let free_at = |lane: &&mut Vec<Bar>| lane.last().map_or(0, |last| last.to).max(bar.from);
        lanes.iter_mut().min_by_key(free_at).expect("an executor has a slot").push(bar);
    }
    lanes
}

/// Merges neighbours into ever longer bars, so a long task is the last to lose its own.
pub fn fit(mut lanes: Vec<&mut Vec<Bar>>, duration_ms: u64) {
    let count = |lanes: &[&mut Vec<Bar>]| lanes.iter().map(|lane| lane.len()).sum::<usize>();
    if count(&lanes) > MOST_BARS {
        unmark_all_but_longest(&mut lanes);
    }
    let mut most_ms = duration_ms / MOST_BARS as u64 + 1;
    while count(&lanes) > MOST_BARS && most_ms <= 2 * duration_ms + 1 {
        lanes.iter_mut().for_each(|lane| lane.dedup_by(|next, kept| absorb(kept, next, most_ms)));
        most_ms += most_ms / 2 + 1;
    }
}

fn unmark_all_but_longest(lanes: &mut [&mut Vec<Bar>]) {
    let mut marked: Vec<_> =
        lanes.iter_mut().flat_map(|lane| lane.iter_mut()).filter(|bar| bar.mark != Mark::Ordinary).collect();
    marked.sort_by_key(|bar| Reverse(bar.longest_ms));
    marked.into_iter().skip(MOST_OUTLIERS).for_each(|bar| bar.mark = Mark::Ordinary);
}

fn absorb(kept: &mut Bar, next: &Bar, most_ms: u64) -> bool {
    let (from, to) = (kept.from, kept.to.max(next.to));
    let joins = kept.mark == Mark::Ordinary && next.mark == Mark::Ordinary && to - from <= most_ms;
    if joins {
        let longest = if next.longest_ms > kept.longest_ms { *next } else { *kept };
        *kept = Bar { from, to, tasks: kept.tasks + next.tasks, busy_ms: kept.busy_ms + next.busy_ms, ..longest };
    }
    joins
}

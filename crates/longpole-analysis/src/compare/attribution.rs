//! Walks the matched queries and stages, and books each change in time to a cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use longpole_model::comparison::{Cause, Part, PlanChange, StageChange, StagePlace};

use super::effects::{self, Circumstances, Effects, data_ratio, log_ratio};
use super::matching::{Paired, merge, pair, pool};
use super::profile::{Profile, Queries, Stages};
use super::side::Runs;
use super::work::Amount::{self, Bytes, Executions, Files, InputRows, JoinedRows, Rows, Tasks};
use super::work::Work;

const LISTED_STAGES: usize = 20;
/// Joined rows or files, for each row read, must change by this factor to be blamed for a row's time.
const LEAST_FACTOR: f64 = 4.0;
/// And the bytes of a row by this one.
const LEAST_WIDENING: f64 = 1.5;
/// Opening fewer files than this in each task costs too little to blame.
const LEAST_FILES_A_TASK: f64 = 8.0;

#[derive(Default)]
pub struct Attribution {
    /// Each effect, with an index into `stages` if it arose in one.
    booked: BTreeMap<Cause, Vec<(f64, Option<usize>)>>,
    stages: Vec<StageChange>,
}

impl Attribution {
    pub fn outside_stages(&mut self, before: &Runs, after: &Runs) {
        let mut book = |cause, part: fn(&Profile) -> f64| {
            self.booked.entry(cause).or_default().push((after.mean(part) - before.mean(part), None));
        };
        book(Cause::StartUp, |profile| profile.startup_ms);
        book(Cause::Driver, |profile| profile.driver_ms);
        book(Cause::Idle, |profile| profile.idle_ms);
    }

    /// Gives the plans that changed.
    pub fn queries(&mut self, queries: Paired<Queries>) -> Vec<PlanChange> {
        let stages = |queries: Vec<Queries>| queries.into_iter().flat_map(|it| merge(it.stages)).collect();
        self.unmatched(stages(queries.only_before), stages(queries.only_after), Cause::Stages);
        let mut plans: Vec<_> =
            queries.both.into_iter().filter_map(|(before, after)| self.query(before, after)).collect();
        plans.sort_by_key(|plan| (Reverse(plan.change_ms.abs()), plan.after_query));
        plans
    }

    fn query(&mut self, before: Queries, after: Queries) -> Option<PlanChange> {
        let edits = before.outline.edits_to(&after.outline);
        let change_ms = (after.wall_ms() - before.wall_ms()).round() as i64;
        let repeats = log_ratio(before.executions, after.executions);
        // A scan that lost its filter reads more rows of a table that has not grown.
        let same_scans = before.outline.scans == after.outline.scans;
        let counts_rows = before.scanned_rows > 0.0 && after.scanned_rows > 0.0;
        let scanned = counts_rows.then(|| log_ratio(before.scanned_rows, after.scanned_rows) - repeats);
        let input = scanned.filter(|_| same_scans).unwrap_or(0.0);
        let other_rows = if edits.is_some() { Cause::Plan } else { Cause::IntermediateRows };

        let stages = pair(before.stages, after.stages);
        for (before, after) in &stages.both {
            let input = (!(same_scans && both_read_input(before, after))).then_some(input);
            self.matched(before, after, input, other_rows);
        }
        match (pool(stages.only_before), pool(stages.only_after)) {
            (Some(before), Some(after)) if edits.is_some() => {
                let known = Circumstances { repeats, data: input, input: None, other_rows, rest: Cause::Plan };
                self.book(Some(&before), Some(&after), effects::split(&before.work, &after.work, known));
            }
            (before, after) => {
                let cause = if edits.is_some() { Cause::Plan } else { Cause::Stages };
                self.unmatched(Vec::from_iter(before), Vec::from_iter(after), cause);
            }
        }
        edits.map(|edits| PlanChange {
            before_query: before.id,
            after_query: after.id,
            change_ms,
            reordered: edits.replaced.is_empty() && edits.added.is_empty() && edits.removed.is_empty(),
            replaced: edits.replaced,
            added: edits.added,
            removed: edits.removed,
        })
    }

    pub fn rdd_stages(&mut self, before: Vec<Stages>, after: Vec<Stages>) {
        let stages = pair(before, after);
        let each_time = |stages: &Stages| stages.work[InputRows] / stages.work[Executions].max(1.0);
        let read = stages.both.iter().fold((0.0, 0.0), |sum, it| (sum.0 + each_time(&it.0), sum.1 + each_time(&it.1)));
        let input = log_ratio(read.0, read.1);
        for (before, after) in &stages.both {
            let input = (!both_read_input(before, after)).then_some(input);
            self.matched(before, after, input, Cause::IntermediateRows);
        }
        self.unmatched(stages.only_before, stages.only_after, Cause::Stages);
    }

    fn matched(&mut self, before: &Stages, after: &Stages, input: Option<f64>, other_rows: Cause) {
        let repeats = log_ratio(before.work[Executions], after.work[Executions]);
        let has_data = before.work[Rows] > 0.0 || after.work[Rows] > 0.0;
        let data = if has_data { data_ratio(&before.work, &after.work) - repeats } else { 0.0 };
        let rest = if before.methods == after.methods { per_row_cause(before, after, other_rows) } else { Cause::Plan };
        let known = Circumstances { repeats, data, input, other_rows, rest };
        self.book(Some(before), Some(after), effects::split(&before.work, &after.work, known));
    }

    fn unmatched(&mut self, before: Vec<Stages>, after: Vec<Stages>, cause: Cause) {
        before.iter().for_each(|gone| self.book(Some(gone), None, vec![(cause, -gone.work.wall_ms())]));
        after.iter().for_each(|new| self.book(None, Some(new), vec![(cause, new.work.wall_ms())]));
    }

    fn book(&mut self, before: Option<&Stages>, after: Option<&Stages>, effects: Effects) {
        let [before_ms, after_ms] = [before, after].map(|side| side.map_or(0.0, |stages| stages.work.wall_ms()));
        let mut by_cause: BTreeMap<Cause, f64> = BTreeMap::new();
        effects.into_iter().for_each(|(cause, ms)| *by_cause.entry(cause).or_default() += ms);
        let Some((&cause, _)) = furthest(by_cause.iter(), after_ms - before_ms, |(_, ms)| **ms) else { return };
        for (cause, ms) in by_cause.into_iter().filter(|&(_, ms)| ms != 0.0) {
            self.booked.entry(cause).or_default().push((ms, Some(self.stages.len())));
        }
        let place = StagePlace {
            before_id: before.map(|stages| stages.longest.id),
            after_id: after.map(|stages| stages.longest.id),
            label: after.or(before).map(|stages| stages.longest.label.clone()).unwrap_or_default(),
        };
        let (before_ms, after_ms) = (before_ms.round() as u64, after_ms.round() as u64);
        self.stages.push(StageChange { place, before_ms, after_ms, cause });
    }

    /// In whole milliseconds that add up to `change_ms`.
    pub fn parts(&self, change_ms: i64) -> Vec<Part> {
        let part = |(&cause, effects): (&Cause, &Vec<(f64, Option<usize>)>)| {
            let ms: f64 = effects.iter().map(|(ms, _)| ms).sum();
            let stage = furthest(effects.iter(), ms, |(ms, _)| *ms).and_then(|&(_, stage)| stage);
            Part { cause, change_ms: ms.round() as i64, stage: stage.map(|at| self.stages[at].place.clone()) }
        };
        let mut parts: Vec<Part> = self.booked.iter().map(part).collect();
        let rounding = change_ms - parts.iter().map(|part| part.change_ms).sum::<i64>();
        if let Some(largest) = parts.iter_mut().max_by_key(|part| part.change_ms.abs()) {
            largest.change_ms += rounding;
        }
        parts.retain(|part| part.change_ms != 0);
        parts.sort_by_key(|part| Reverse(part.change_ms.abs()));
        parts
    }

    pub fn largest_changes(mut self) -> Vec<StageChange> {
        self.stages.retain(|stage| stage.before_ms != stage.after_ms);
        self.stages.sort_by_key(|stage| Reverse(stage.before_ms.abs_diff(stage.after_ms)));
        self.stages.truncate(LISTED_STAGES);
        self.stages
    }
}

/// Why the same operators took another time for each row that they read.
fn per_row_cause(before: &Stages, after: &Stages, other_rows: Cause) -> Cause {
    let (before, after) = (&before.work, &after.work);
    let data = data_ratio(before, after);
    let direction = (log_ratio(before.task_ms(), after.task_ms()) - data).signum();
    let moved_with_time = |amount: Amount| {
        let change = log_ratio(before[amount], after[amount]);
        change != 0.0 && (change - data) * direction >= LEAST_FACTOR.ln()
    };
    let either = |test: fn(&Work) -> bool| test(before) || test(after);
    if moved_with_time(JoinedRows) && either(|work| work[JoinedRows] > work[Rows]) {
        other_rows
    } else if moved_with_time(Files) && either(|work| work[Files] >= LEAST_FILES_A_TASK * work[Tasks]) {
        Cause::Files
    } else if (log_ratio(before[Bytes], after[Bytes]) - data) * direction >= LEAST_WIDENING.ln() {
        Cause::RowWidth
    } else {
        Cause::PerRow
    }
}

fn both_read_input(before: &Stages, after: &Stages) -> bool {
    [before, after].iter().all(|stages| stages.work[InputRows] > stages.work[Rows] / 2.0)
}

/// The item that goes furthest in the direction of `change`.
fn furthest<T>(items: impl Iterator<Item = T>, change: f64, ms: impl Fn(&T) -> f64) -> Option<T> {
    items.max_by(|a, b| (ms(a) * change.signum()).total_cmp(&(ms(b) * change.signum())))
}

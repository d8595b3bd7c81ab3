//! Gives a plan its metric values, and ties each stage to the operators that it ran.

use longpole_model::{OperatorKind, Plan, Query, Stage};
use rustc_hash::FxHashMap;

use super::queries::UNREPORTED;

/// A shuffle's other metrics are updated by the stage that reads it.
const SHUFFLE_WRITE_METRICS: [&str; 3] = ["shuffle bytes written", "shuffle records written", "data size"];

pub(super) fn tie(query: &mut Query, stages: &mut [Stage], driver_metrics: &[(u64, u64)]) {
    let fragments = Fragments::of(&query.plan);
    for &at in &query.stages {
        stages[at].operators = fragments.run_by(&stages[at]);
        // A stage that reported nothing ran whatever lies above its parent's shuffle.
        if stages[at].operators.is_empty() {
            let own_parents = stages[at]
                .parents
                .iter()
                .map(|&parent| &stages[parent])
                .filter(|parent| parent.query == stages[at].query);
            let above = own_parents.filter_map(|parent| fragments.above.get(parent.operators.first()?)).next();
            stages[at].operators = above.map(|top| fragments.members[top].clone()).unwrap_or_default();
        }
    }
    let from_stages = query.stages.iter().flat_map(|&at| &stages[at].metrics);
    let mut totals: FxHashMap<u64, u64> = FxHashMap::default();
    for &(accumulator, value) in from_stages.chain(driver_metrics) {
        let total = totals.entry(accumulator).or_default();
        *total = total.saturating_add(value).min(UNREPORTED - 1);
    }
    let mut reported: FxHashMap<u64, Vec<u64>> = FxHashMap::default();
    driver_metrics.iter().for_each(|&(accumulator, value)| reported.entry(accumulator).or_default().push(value));
    for operator in &mut query.plan.operators {
        if let Some(sizes) =
            operator.metric("partition data size").and_then(|metric| reported.remove(&metric.accumulator))
        {
            operator.partition_bytes = sizes.into();
        }
        let mut metrics = std::mem::take(&mut operator.metrics).into_vec();
        metrics.retain_mut(|metric| totals.get(&metric.accumulator).map(|&total| metric.value = total).is_some());
        operator.metrics = metrics.into();
    }
}

/// A plan cut at its exchanges into the pieces that one stage runs, each named by its top operator.
struct Fragments<'a> {
    members: FxHashMap<usize, Vec<usize>>,
    by_accumulator: FxHashMap<u64, usize>,
    /// The piece that reads a shuffle, by the shuffle's read metrics. A reused shuffle has several, so this is a last resort.
    by_shuffle_read: FxHashMap<u64, usize>,
    by_codegen_name: FxHashMap<&'a str, usize>,
    /// The piece that reads each shuffle.
    above: FxHashMap<usize, usize>,
}

impl<'a> Fragments<'a> {
    fn of(plan: &'a Plan) -> Self {
        use OperatorKind::*;
        let mut fragments = Self {
            members: FxHashMap::default(),
            by_accumulator: FxHashMap::default(),
            by_shuffle_read: FxHashMap::default(),
            by_codegen_name: FxHashMap::default(),
            above: FxHashMap::default(),
        };
        let mut tops: Vec<usize> = Vec::with_capacity(plan.operators.len());
        // A reused exchange repeats a subtree that ran elsewhere, with the same accumulators.
        let mut reused_until = 0;
        for (at, operator) in plan.operators.iter().enumerate() {
            let parent = operator.parent.map(|parent| parent as usize);
            let above = parent.map_or(at, |parent| tops[parent]);
            let is_cut = matches!(operator.kind, Shuffle | Broadcast | Subquery)
                || parent.is_some_and(|parent| {
                    matches!(plan[parent].kind, CacheScan | Reused)
                        || plan[parent].name.starts_with("ShuffleQueryStage")
                });
            let top = if is_cut { at } else { above };
            tops.push(top);
            fragments.above.extend((operator.kind == Shuffle && above != at).then_some((at, above)));
            fragments.members.entry(top).or_default().push(at);
            for metric in &operator.metrics {
                if operator.kind == Shuffle && !SHUFFLE_WRITE_METRICS.contains(&&*metric.name) {
                    fragments.by_shuffle_read.entry(metric.accumulator).or_insert(above);
                } else if at >= reused_until {
                    fragments.by_accumulator.insert(metric.accumulator, top);
                } else {
                    fragments.by_accumulator.entry(metric.accumulator).or_insert(top);
                }
            }
            if operator.kind == Reused {
                reused_until = reused_until.max(operator.end as usize);
            } else if operator.kind == Codegen && operator.name.ends_with(')') {
                fragments.by_codegen_name.entry(&operator.name).or_insert(top);
            }
        }
        fragments
    }

    fn run_by(&self, stage: &Stage) -> Vec<usize> {
        let updated = |index: &FxHashMap<u64, usize>| -> Vec<usize> {
            let metrics = stage.metrics.iter().chain(stage.samples.iter().flat_map(|sample| &sample.metrics));
            metrics.filter_map(|(accumulator, _)| index.get(accumulator).copied()).collect()
        };
        let mut tops = updated(&self.by_accumulator);
        if tops.is_empty() {
            tops = updated(&self.by_shuffle_read);
        }
        // A stage in which no task has succeeded has reported nothing, as has any that is read from the UI. Its RDDs
        // still name the generated code.
        if stage.tasks.is_empty() || stage.metrics.is_empty() && stage.samples.iter().all(|it| it.metrics.is_empty()) {
            tops.extend(stage.rdds.iter().filter_map(|rdd| self.by_codegen_name.get(rdd.scope.as_deref()?)));
        }
        tops.sort_unstable();
        tops.dedup();
        tops.iter().flat_map(|top| &self.members[top]).copied().collect()
    }
}

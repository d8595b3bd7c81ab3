//! The plans that a page shows, with rows and time on their operators and the culprits named.

use std::cmp::Reverse;

use longpole_model::OperatorKind::*;
use longpole_model::describe::without_ids;
use longpole_model::portrait::{OperatorPortrait, QueryPortrait};
use longpole_model::units::shorten;
use longpole_model::{Finding, Plan, Query, Run};
use rustc_hash::FxHashSet;

use super::name;

const MOST_QUERIES: usize = 40;
const MOST_OPERATORS: usize = 700;
const MOST_OF_ONE_PLAN: usize = 300;
const LABEL_CHARS: usize = 100;
const TEXT_CHARS: usize = 240;
const SIZES: [&str; 4] = ["size of files read", "shuffle bytes written", "data size", "written output"];

/// The indexes of the queries that findings name, that failed, or that ran `stages`; and how many did any work.
pub fn order(run: &Run, findings: &[Finding], stages: &[usize]) -> (Vec<usize>, usize) {
    let all = || 0..run.queries.len();
    let named = findings.iter().filter_map(|finding| all().find(|&at| Some(run.queries[at].id) == finding.query));
    let failed = all().rev().filter(|&at| run.queries[at].failure.is_some()).take(MOST_QUERIES / 4);
    let mut seen = FxHashSet::default();
    let wanted = named.chain(failed).chain(stages.iter().filter_map(|&at| run.stages[at].query));
    let order = wanted.filter(|&at| !run.queries[at].plan.operators.is_empty() && seen.insert(at));
    let count = run.queries.iter().filter(|query| !query.stages.is_empty() || query.failure.is_some()).count();
    (order.take(MOST_QUERIES).collect(), count)
}

/// As many of `order` as there is room for.
pub fn portray(run: &Run, findings: &[Finding], order: &[usize]) -> Vec<QueryPortrait> {
    let mut operators = 0;
    let portraits = order.iter().map(|&at| query(run, &run.queries[at], findings));
    let fits = |portrait: &QueryPortrait| {
        operators += portrait.operators.len();
        operators <= MOST_OPERATORS
    };
    portraits.take_while(fits).collect()
}

fn query(run: &Run, query: &Query, findings: &[Finding]) -> QueryPortrait {
    let plan = &query.plan;
    let mut culprit_of = vec![Vec::new(); plan.operators.len()];
    for finding in findings.iter().filter(|finding| finding.query == Some(query.id)) {
        if let Some(rules) = finding.culprit.and_then(|at| culprit_of.get_mut(at)) {
            rules.extend((!rules.contains(&finding.rule)).then_some(finding.rule));
        }
    }
    let mut stages = vec![None; plan.operators.len()];
    for stage in query.stages.iter().rev().map(|&at| &run.stages[at]) {
        stage.operators.iter().for_each(|&at| stages[at] = Some(name(stage)));
    }
    let fused_ms = fused_times(plan);
    let time_ms = |at: usize| plan[at].time_ms().or(fused_ms[at]);

    let mut shown = visible(plan, |at| !culprit_of[at].is_empty());
    shown.sort_by_cached_key(|&at| {
        Reverse((!culprit_of[at].is_empty(), plan[at].kind.is_join(), time_ms(at), plan[at].rows()))
    });
    let left_out = shown.drain(shown.len().min(MOST_OF_ONE_PLAN)..).count();
    shown.sort_unstable();
    let portray = |&at: &usize| OperatorPortrait {
        parent: plan.ancestors(at).find_map(|above| shown.binary_search(&above).ok()),
        label: shorten(&plan[at].label(), LABEL_CHARS),
        text: shorten(&without_ids(&plan[at].text), TEXT_CHARS),
        stage: stages[at],
        rows: plan[at].rows(),
        time_ms: time_ms(at),
        fused: fused_ms[at].is_some(),
        bytes: SIZES.iter().find_map(|name| plan[at].value(name)),
        spill_bytes: plan[at].value("spill size").filter(|&bytes| bytes > 0),
        culprit_of: culprit_of[at].clone(),
    };
    QueryPortrait {
        id: query.id,
        description: query.description.clone(),
        duration_ms: (query.ended - query.started).max(0) as u64,
        failure: query.failure.clone(),
        operators: shown.iter().map(portray).collect(),
        left_out,
    }
}

/// Leaves out wrappers, and the copy of another part of the plan that lies below a reuse.
fn visible(plan: &Plan, is_culprit: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut reused_until = 0;
    let is_visible = |&at: &usize| {
        let is_copy = at < reused_until;
        if plan[at].kind == Reused && !is_copy {
            reused_until = plan.subtree(at).end;
        }
        is_culprit(at) || !(is_copy || plan[at].kind.is_wrapper())
    };
    (0..plan.operators.len()).filter(is_visible).collect()
}

/// Spark times a block of generated code as a whole. That time goes to its costliest operator without a timer.
fn fused_times(plan: &Plan) -> Vec<Option<u64>> {
    let mut block_of: Vec<Option<usize>> = Vec::with_capacity(plan.operators.len());
    let mut bearers: Vec<Option<usize>> = vec![None; plan.operators.len()];
    let cost = |at: usize| (plan[at].kind.is_join(), !matches!(plan[at].kind, Project | Filter), plan[at].rows());
    for (at, operator) in plan.operators.iter().enumerate() {
        block_of.push(match operator.kind {
            Codegen => Some(at),
            Adapter | QueryStage | Subquery | Shuffle | Broadcast => None,
            _ => operator.parent.and_then(|parent| block_of[parent as usize]),
        });
        if let Some(block) = block_of[at].filter(|_| operator.time_ms().is_none() && !operator.kind.is_wrapper()) {
            bearers[block] = bearers[block].filter(|&known| cost(known) >= cost(at)).or(Some(at));
        }
    }
    let mut times = vec![None; plan.operators.len()];
    for (block, bearer) in bearers.into_iter().enumerate() {
        bearer.into_iter().for_each(|bearer| times[bearer] = plan[block].time_ms());
    }
    times
}

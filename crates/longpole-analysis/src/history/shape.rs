//! What kind of work a job does, and which tuned jobs do the same kind.

use std::collections::BTreeSet;

use longpole_model::OperatorKind::{self, *};
use longpole_model::Run;
use longpole_model::history::{JobSummary, Shape, SimilarJob};
use longpole_model::stats::share;
use longpole_model::tuning::Best;

/// Two shapes are alike from this share in common.
const MIN_LIKENESS: f64 = 0.7;
const MOST_SIMILAR: usize = 5;

/// For each kind of step, the most that any one query has, so that a loop or a stream has the shape of one round.
pub(super) fn of(run: &Run) -> Shape {
    let mut shape = Shape::new();
    for query in run.queries.iter().filter(|query| !query.stages.is_empty()) {
        let mut own = Shape::new();
        for step in query.plan.operators.iter().filter_map(|operator| step(operator.kind)) {
            *own.entry(step.to_owned()).or_default() += 1;
        }
        for (step, count) in own {
            let most = shape.entry(step).or_default();
            *most = count.max(*most);
        }
    }
    let rdds = run.stages.iter().filter(|stage| stage.query.is_none()).flat_map(|stage| &stage.rdds);
    let operations = rdds.filter_map(|rdd| rdd.scope.as_deref()).filter(|scope| is_rdd_operation(scope));
    shape.extend(operations.map(|operation| (operation.to_owned(), 1)));
    shape
}

/// Leaves out what settings decide: shuffles, sorts and the way of joining.
fn step(kind: OperatorKind) -> Option<&'static str> {
    Some(match kind {
        _ if kind.is_join() => "join",
        Scan => "scan",
        CacheScan => "cache",
        Aggregate => "aggregate",
        Window => "window",
        Generate => "generate",
        Union => "union",
        Python | GroupedFunction => "function",
        Write => "write",
        _ => return None,
    })
}

/// A method such as `reduceByKey`. Spark SQL uses the two others by itself, to list files and read their footers.
fn is_rdd_operation(scope: &str) -> bool {
    scope.starts_with(char::is_lowercase)
        && scope.chars().all(char::is_alphabetic)
        && !["parallelize", "mapPartitions"].contains(&scope)
}

/// A job that has best settings.
pub struct TunedJob {
    pub name: String,
    pub tags: Vec<String>,
    pub shape: Shape,
    pub best: Best,
}

/// Those of `others` that share a tag with `job` or have its shape. The first fixed a problem that `job` has now.
pub fn similar(job: &JobSummary, shape: &Shape, others: Vec<TunedJob>) -> Vec<SimilarJob> {
    let has_now = |rule: &&String| job.latest.as_ref().is_some_and(|latest| latest.run.summary.finds(rule));
    let candidates = others.into_iter().filter(|other| other.name != job.name && !other.best.settings.is_empty());
    let compared = candidates.map(|other| SimilarJob {
        shared_tags: other.tags.into_iter().filter(|tag| job.tags.contains(tag)).collect(),
        likeness: likeness(shape, &other.shape),
        shared_rules: other.best.rules.iter().filter(has_now).cloned().collect(),
        name: other.name,
        best: other.best,
    });
    let mut similar: Vec<_> = compared.filter(|it| it.likeness >= MIN_LIKENESS || !it.shared_tags.is_empty()).collect();
    let shared = |it: &SimilarJob| (it.shared_rules.len(), it.shared_tags.len());
    similar.sort_by(|a, b| shared(b).cmp(&shared(a)).then(b.likeness.total_cmp(&a.likeness)));
    similar.truncate(MOST_SIMILAR);
    similar
}

fn likeness(a: &Shape, b: &Shape) -> f64 {
    let steps: BTreeSet<&String> = a.keys().chain(b.keys()).collect();
    let sum = |pick: fn(u32, u32) -> u32| {
        let count = |shape: &Shape, step: &String| shape.get(step).copied().unwrap_or(0);
        steps.iter().map(|step| f64::from(pick(count(a, step), count(b, step)))).sum()
    };
    share(sum(u32::min), sum(u32::max))
}

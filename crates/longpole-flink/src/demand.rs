//! What each vertex would have to read for the job to keep up, carried down the graph from the sources.

use longpole_model::stats::share;

use crate::job::{Exchange, Input, Sample};
use crate::load::{Load, VertexLoad};

/// From this share of its time, a subtask has no more to give.
pub(crate) const SATURATED: f64 = 0.9;
/// Less is a checkpoint or a window's burst.
pub(crate) const BACKPRESSURED: f64 = 0.1;
const LARGE_LAG: f64 = 10_000.0;
const LARGE_LAG_SECONDS: f64 = 60.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    pub per_second: f64,
    /// The records that the sources' lag will bring here.
    pub backlog: f64,
    /// A source upstream is held back and does not say how much is waiting.
    pub is_lower_bound: bool,
}

pub(crate) fn of(sample: &Sample, load: &Load) -> Vec<Demand> {
    let mut consumers = vec![0; sample.vertices.len()];
    sample.vertices.iter().flat_map(|vertex| &vertex.inputs).for_each(|input| consumers[input.from] += 1);
    let mut demands: Vec<Demand> = Vec::new();
    for (at, (vertex, own)) in sample.vertices.iter().zip(&load.vertices).enumerate() {
        let copies =
            |input: &Input| if input.exchange == Exchange::Broadcast { vertex.parallelism.into() } else { 1.0 };
        let sent = |input: &Input| load.vertices[input.from].written() * copies(input);
        // A sole consumer gets all that is written, even what still queues. Others may get a side output.
        let (sole, shared): (Vec<_>, Vec<_>) = vertex.inputs.iter().partition(|input| consumers[input.from] == 1);
        let read = own.read().unwrap_or(0.0);
        let from_shared = read - sole.into_iter().map(sent).sum::<f64>();
        let part_of_shared = share(from_shared, shared.into_iter().map(sent).sum()).clamp(0.0, 1.0);
        let part_of_shared = part_of_shared.max(left_by_siblings(sample, load, at).unwrap_or(0.0));
        let mut demand = if vertex.is_source() { of_source(own) } else { Demand::default() };
        for input in &vertex.inputs {
            let (upstream, rates) = (demands[input.from], &load.vertices[input.from]);
            let part = copies(input) * if consumers[input.from] == 1 { 1.0 } else { part_of_shared };
            let shortfall = upstream.per_second - rates.read().unwrap_or(0.0);
            demand.per_second += part * (rates.written() + shortfall * rates.selectivity).max(0.0);
            demand.backlog += part * upstream.backlog * rates.selectivity;
            demand.is_lower_bound |= upstream.is_lower_bound;
        }
        if vertex.inputs.iter().any(|input| load.vertices[input.from].subtasks.is_empty()) {
            demand.per_second = demand.per_second.max(read);
        }
        demands.push(demand);
    }
    demands
}

/// A saturated vertex reads less than it is sent while buffers fill, so its part of a shared input is told by the
/// others: all of it if one of them also gets all, or else what they leave.
fn left_by_siblings(sample: &Sample, load: &Load, at: usize) -> Option<f64> {
    let [input] = sample.vertices[at].inputs[..] else { return None };
    let is_saturated = |it: usize| load.vertices[it].busiest() >= Some(SATURATED);
    let written = Some(load.vertices[input.from].written()).filter(|&written| written > 0.0 && is_saturated(at))?;
    let part = |it: usize| {
        let is_telling = !is_saturated(it)
            && matches!(sample.vertices[it].inputs[..], [only] if only.exchange != Exchange::Broadcast);
        Some(load.vertices[it].read().filter(|_| is_telling)? / written)
    };
    let parts = sample.consumers(input.from).filter(|&it| it != at).map(part).collect::<Option<Vec<_>>>()?;
    Some(if parts.iter().any(|&part| part >= 0.99) { 1.0 } else { 1.0 - parts.iter().sum::<f64>() })
}

/// A source with time to spare whose lag is large and grows is limited outside its task: by its fetcher or a quota.
pub(crate) fn is_starved(load: &VertexLoad) -> bool {
    let (Some(lag), Some(growth), Some(read)) = (load.lag(), load.lag_growth(), load.read()) else { return false };
    !is_held(load) && lag >= LARGE_LAG.max(LARGE_LAG_SECONDS * read) && growth > 0.1 * read
}

fn is_held(load: &VertexLoad) -> bool {
    load.backpressured() >= BACKPRESSURED || load.busiest() >= Some(SATURATED)
}

fn of_source(load: &VertexLoad) -> Demand {
    let read = load.read().unwrap_or(0.0);
    match load.lag_growth() {
        // A small lag at a source with time to spare only follows the rhythm of its fetches.
        Some(growth) if is_held(load) || is_starved(load) => {
            Demand { per_second: (read + growth).max(0.0), backlog: load.lag().unwrap_or(0.0), is_lower_bound: false }
        }
        _ => Demand { per_second: read, backlog: 0.0, is_lower_bound: is_held(load) },
    }
}

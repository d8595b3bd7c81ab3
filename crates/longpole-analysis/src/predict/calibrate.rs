//! Fits the model to other runs of the same job, at other input or cluster sizes.

use longpole_model::Run;
use longpole_model::settings::DEFAULT_PARALLELISM;

use super::{Model, Request, input_bytes};
use crate::capacity::Capacity;
use crate::cost::constants::CONTENTION;
use crate::history::job_name;

/// More runs than this add time and little else.
const MOST_PEERS: usize = 12;
const GROWTH_EXPONENTS: [f64; 9] = [1.0, 0.9, 1.1, 0.8, 1.2, 0.65, 1.35, 0.5, 1.5];
const CONTENTIONS: [f64; 6] = [CONTENTION, 0.25, 0.75, 0.0, 1.0, 1.5];

#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// Work grows as the input to this power.
    pub growth_exponent: f64,
    pub contention: f64,
    /// The largest relative error left on the other runs.
    pub residual: f64,
}

impl Default for Fit {
    fn default() -> Self {
        Self { growth_exponent: 1.0, contention: CONTENTION, residual: 0.0 }
    }
}

/// It finished, and has the same name or the same sequence of stages.
pub(super) fn is_peer(run: &Run, other: &Run) -> bool {
    let labels = |run: &Run| run.stages.iter().map(|stage| run.stage_label(stage)).collect::<Vec<_>>();
    let name = |run: &Run| job_name(run.name.as_deref()?);
    other.failure().is_none()
        && !other.lost_events()
        && (name(run).is_some() && name(run) == name(other) || labels(run) == labels(other))
}

/// Tries each parameter's values in turn, keeping the default unless another predicts the other runs better.
pub(super) fn fit(model: &mut Model<'_>, peers: &[&Run]) -> Fit {
    let own_bytes = input_bytes(model.cx.run);
    let cases = peers.iter().step_by(peers.len().div_ceil(MOST_PEERS).max(1)).map(|peer| {
        let parallelism = peer.launch_settings().explicit(DEFAULT_PARALLELISM);
        let request = Request {
            executors: Some(Capacity::of(peer).usage(peer).peak_executors),
            executor_cores: peer.executors.first().map(|executor| executor.cores),
            input_scale: (own_bytes > 0).then(|| (input_bytes(peer) as f64 / own_bytes as f64).max(1e-3)),
            conf: parallelism.map(|value| (DEFAULT_PARALLELISM.to_owned(), value.to_owned())).into_iter().collect(),
            ..Request::default()
        };
        (request, peer.duration_ms().max(1) as f64)
    });
    let cases: Vec<_> = cases.collect();
    let mut errors = |fit: Fit| -> Vec<f64> {
        model.fit = fit;
        cases
            .iter()
            .filter_map(|(request, real)| Some((model.evaluate(request).ok()?.point.time_ms.likely / real).ln().abs()))
            .collect()
    };
    let mut best = Fit::default();
    if cases.is_empty() {
        return best;
    }
    let mut least = f64::INFINITY;
    let steps = GROWTH_EXPONENTS
        .map(|value| (Some(value), None))
        .into_iter()
        .chain(CONTENTIONS.map(|value| (None, Some(value))));
    for (growth_exponent, contention) in steps {
        let fit = Fit {
            growth_exponent: growth_exponent.unwrap_or(best.growth_exponent),
            contention: contention.unwrap_or(best.contention),
            residual: 0.0,
        };
        let errors = errors(fit);
        let total: f64 = errors.iter().sum();
        if total < least * 0.95 {
            (least, best) = (total, Fit { residual: errors.into_iter().fold(0.0, f64::max).exp() - 1.0, ..fit });
        }
    }
    best
}

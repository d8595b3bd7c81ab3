//! Measured time and cost against size.

use longpole_model::tuning::{Measured, Outcome, Rung, Trial};

use crate::predict::knee;

pub fn rungs(trials: &[Trial]) -> Vec<Rung> {
    let finished = trials.iter().filter(|trial| trial.outcome == Outcome::Measured);
    let mut runs: Vec<Measured> = finished.filter_map(|trial| trial.measured).collect();
    runs.sort_by_key(|run| run.cores);
    let rung = |runs: &[Measured]| Rung {
        cores: runs[0].cores,
        runs: runs.len(),
        duration_ms: runs.iter().map(|run| run.duration_ms).sum::<u64>() / runs.len() as u64,
        cost: runs.iter().map(|run| run.cost).sum::<f64>() / runs.len() as f64,
        is_knee: false,
    };
    let mut rungs: Vec<Rung> = runs.chunk_by(|a, b| a.cores == b.cores).map(rung).collect();
    let curve: Vec<_> = rungs.iter().map(|rung| (rung.cores as u32, rung.duration_ms as f64)).collect();
    if let Some(rung) = rungs.get_mut(knee(&curve)) {
        rung.is_knee = true;
    }
    rungs
}

//! Keeps portraits of only the most urgent runs, so that a page of thousands needs no more memory than their table.

use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard, PoisonError};

use longpole_model::Diagnosis;
use longpole_model::portrait::Portrait;
use longpole_report::html::MOST_PORTRAITS;

/// The most urgent first.
#[derive(Default)]
pub struct Portraits(Mutex<Vec<(Diagnosis, Portrait)>>);

impl Portraits {
    /// Calls `portray` only if the run is among the most urgent so far.
    pub fn offer(&self, diagnosis: &Diagnosis, portray: impl FnOnce() -> Portrait) {
        // The log's name breaks ties, so the order in which threads finish does not matter.
        let rank = |it: &Diagnosis| (Reverse(it.urgency()), it.overview.source.clone());
        let place = |kept: &[(Diagnosis, Portrait)]| kept.partition_point(|(other, _)| rank(other) <= rank(diagnosis));
        if place(&self.kept()) < MOST_PORTRAITS {
            let portrait = portray();
            let mut kept = self.kept();
            let at = place(&kept);
            kept.insert(at, (diagnosis.clone(), portrait));
            kept.truncate(MOST_PORTRAITS);
        }
    }

    /// The portrait of each diagnosis, where it was kept.
    pub fn of(&self, diagnoses: &[Diagnosis]) -> Vec<Option<Portrait>> {
        let mut kept = self.kept();
        let take = |diagnosis: &Diagnosis| {
            let at = kept.iter().position(|(other, _)| other.overview == diagnosis.overview)?;
            Some(kept.remove(at).1)
        };
        diagnoses.iter().map(take).collect()
    }

    fn kept(&self) -> MutexGuard<'_, Vec<(Diagnosis, Portrait)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

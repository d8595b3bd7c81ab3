//! Whether a change is more than noise, and whether it is a regression.

use longpole_model::comparison::{Interval, Side, Verdict};
use longpole_model::welch;

/// One run can differ from the next by this share with nothing changed.
const SINGLE_RUN_NOISE: f64 = 0.20;

pub struct Noise {
    pub interval: Option<Interval>,
    pub threshold: f64,
    /// A change must exceed this.
    limit_ms: f64,
}

impl Noise {
    pub fn of(before: &Side, after: &Side, threshold: Option<f64>) -> Self {
        let durations = |side: &Side| side.timed().map(|run| run.overview.duration_ms as f64).collect::<Vec<_>>();
        let (earlier, later) = (durations(before), durations(after));
        let margin = welch::margin(&earlier, &later);
        let change = change_ms(before, after);
        let interval = margin.map(|margin| Interval {
            low_ms: (change - margin).round() as i64,
            high_ms: (change + margin).round() as i64,
        });
        let threshold = threshold.unwrap_or(if margin.is_some() { 0.0 } else { SINGLE_RUN_NOISE });
        // Few repeats give a wide interval, which must not hide what every pair of single runs would show.
        let all_exceed = |slow: &[f64], fast: &[f64]| {
            slow.iter().all(|slow| fast.iter().all(|fast| *slow > fast * (1.0 + SINGLE_RUN_NOISE)))
        };
        let doubt_ms = margin.filter(|_| !all_exceed(&later, &earlier) && !all_exceed(&earlier, &later));
        Self { interval, threshold, limit_ms: doubt_ms.unwrap_or(0.0).max(threshold * before.duration_ms as f64) }
    }
}

pub fn judge(before: &Side, after: &Side, noise: &Noise, growth_ms: f64) -> Verdict {
    let ever_fails = |side: &Side| side.failures().next().is_some();
    let always_fails = |side: &Side| side.failures().count() == side.runs.len();
    let finished = |side: &Side| side.timed().all(|run| run.finished);
    let change = change_ms(before, after);
    // An unfinished run's duration is a lower bound, so it can be shown to be the slower but never the faster.
    if (ever_fails(after) && !ever_fails(before)) || (always_fails(after) && !always_fails(before)) {
        Verdict::NewlyFails
    } else if always_fails(after) {
        Verdict::StillFails
    } else if always_fails(before) {
        if finished(after) { Verdict::NoLongerFails } else { Verdict::Inconclusive }
    } else if change > noise.limit_ms && finished(before) {
        let expected_ms = before.duration_ms as f64 + growth_ms;
        let is_growth = growth_ms > change / 2.0 && change - growth_ms <= SINGLE_RUN_NOISE * expected_ms;
        if is_growth { Verdict::DataGrowth } else { Verdict::Slower }
    } else if -change > noise.limit_ms && finished(after) {
        Verdict::Faster
    } else if finished(before) && finished(after) {
        Verdict::WithinNoise
    } else {
        Verdict::Inconclusive
    }
}

pub fn is_regression(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::NewlyFails | Verdict::Slower | Verdict::DataGrowth)
}

fn change_ms(before: &Side, after: &Side) -> f64 {
    after.duration_ms as f64 - before.duration_ms as f64
}

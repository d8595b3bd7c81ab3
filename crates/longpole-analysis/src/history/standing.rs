//! Holds each run against the good runs before it, and later runs against earlier ones.

use longpole_model::history::{Ending, JudgedRun, RecordedRun, RunSummary, Standing, Trend, Verdict};
use longpole_model::stats::median;
use longpole_model::tuning::{Outcome, Purpose, Trial};
use longpole_model::welch::margin;

/// Two weeks of a daily job, so that each weekday counts twice.
pub const PAST_RUNS: usize = 14;
/// However steady a job has been, a run may take this many times its usual time,
const NOISE_RATIO: f64 = 1.2;
/// or this much longer.
const NOISE_MS: f64 = 1000.0;
/// Three standard deviations of a normal distribution, in median deviations, which one odd run does not move.
const DEVIATIONS: f64 = 3.0 * 1.4826;
const TREND_RUNS: usize = 6;
/// A smaller drift is not worth a word, however certain.
const TREND_SHARE: f64 = 0.1;

/// The run was made to try settings, so it says nothing of how the job normally does.
pub fn is_experiment(trial: &Trial) -> bool {
    match trial.purpose {
        Purpose::Baseline => false,
        Purpose::Change | Purpose::Sweep => true,
        // A scheduled run under the best settings is a repeat too, but nothing is decided by it.
        Purpose::Repeat => !matches!(trial.outcome, Outcome::Measured | Outcome::Failed),
    }
}

/// Both lists are oldest first, and `past` holds the good runs before `runs`.
pub fn judge(past: Vec<RecordedRun>, runs: Vec<RecordedRun>) -> Vec<JudgedRun> {
    let mut good: Vec<RunSummary> = past.into_iter().filter(RecordedRun::is_good).map(|run| run.summary).collect();
    let judged = runs.into_iter().map(|run| {
        let standing = standing(&run.summary, &good[good.len().saturating_sub(PAST_RUNS)..]);
        good.extend(run.is_good().then(|| run.summary.clone()));
        let standing = standing.filter(|_| !run.experiment);
        JudgedRun::new(run, standing)
    });
    judged.collect()
}

fn standing(run: &RunSummary, past: &[RunSummary]) -> Option<Standing> {
    // In logarithms, because a run can take twice as long but not no time at all.
    let logs = || past.iter().map(|run| time(run).ln());
    let centre = middle(logs())?;
    let noise = (DEVIATIONS * middle(logs().map(|log| (log - centre).abs()))?).exp().max(NOISE_RATIO);
    let (usual, took) = (centre.exp(), time(run));
    let limit = (usual * noise).max(usual + NOISE_MS);
    let input_ratio = input_ratio(&[run], &Vec::from_iter(past));
    let verdict = match run.ending {
        Ending::Failed => Verdict::Failed,
        _ if run.streaming => return None,
        _ if took > limit => slower(took / usual, input_ratio),
        Ending::Unfinished => return None,
        _ if took < (usual / noise).min(usual - NOISE_MS) => Verdict::Faster,
        _ => Verdict::WithinNoise,
    };
    let is_new = |rule: &String| 2 * past.iter().filter(|run| run.finds(rule)).count() <= past.len();
    let mut new_rules = Vec::new();
    for finding in &run.findings {
        if is_new(&finding.rule) && !new_rules.contains(&finding.rule) {
            new_rules.push(finding.rule.clone());
        }
    }
    let (usual_ms, limit_ms) = (usual.round() as u64, limit.round() as u64);
    Some(Standing { verdict, past_runs: past.len() as u32, usual_ms, limit_ms, input_ratio, new_rules })
}

/// `runs` is oldest first. `None` with too few good ones.
pub fn trend(runs: &[JudgedRun]) -> Option<Trend> {
    let timed = runs.iter().filter(|it| it.run.is_good()).map(|it| &it.run.summary).filter(|run| !run.streaming);
    let timed: Vec<&RunSummary> = timed.collect();
    if timed.len() < TREND_RUNS {
        return None;
    }
    let (earlier, later) = timed.split_at(timed.len() / 2);
    let times = [earlier, later].map(|half| half.iter().map(|run| time(run)).collect::<Vec<_>>());
    let [before, after] = times.each_ref().map(|half| half.iter().sum::<f64>() / half.len() as f64);
    let doubt = margin(&times[0], &times[1])?.max(TREND_SHARE * before);
    let input_ratio = input_ratio(later, earlier);
    let verdict = match after - before {
        change if change > doubt => slower(after / before, input_ratio),
        change if change < -doubt => Verdict::Faster,
        _ => Verdict::WithinNoise,
    };
    Some(Trend { verdict, runs: timed.len() as u32, earlier_ms: before as u64, later_ms: after as u64, input_ratio })
}

/// Growth is the reason where it accounts for most of the change, and what is left is noise.
fn slower(time_ratio: f64, input_ratio: Option<f64>) -> Verdict {
    let explains = |input: f64| 2.0 * (input - 1.0) > time_ratio - 1.0 && time_ratio <= input * NOISE_RATIO;
    if input_ratio.is_some_and(explains) { Verdict::DataGrowth } else { Verdict::Slower }
}

/// By rows where there are any, because Spark 4 counts almost no bytes read from Parquet.
fn input_ratio(later: &[&RunSummary], earlier: &[&RunSummary]) -> Option<f64> {
    let ratio = |amount: fn(&RunSummary) -> u64| {
        let usual = |runs: &[&RunSummary]| middle(runs.iter().map(|run| amount(run) as f64));
        Some(usual(later)? / usual(earlier).filter(|&amount| amount > 0.0)?)
    };
    ratio(|run| run.input_rows).or_else(|| ratio(|run| run.input_bytes))
}

fn time(run: &RunSummary) -> f64 {
    run.active_ms().max(1) as f64
}

/// The median, halfway between the two in the middle of an even count.
fn middle(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    Some((median(values.clone())? - median(values.map(|value| -value))?) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(seconds: f64, input_rows: u64) -> RecordedRun {
        let duration_ms = (seconds * 1000.0) as u64;
        let summary = RunSummary { duration_ms, input_rows, ending: Ending::Succeeded, ..RunSummary::default() };
        RecordedRun { summary, ..RecordedRun::default() }
    }

    fn runs(seconds: &[f64]) -> Vec<RecordedRun> {
        seconds.iter().map(|&seconds| run(seconds, 1000)).collect()
    }

    fn verdict(past: &[f64], latest: RecordedRun) -> Option<Verdict> {
        judge(runs(past), vec![latest]).remove(0).standing.map(|standing| standing.verdict)
    }

    #[test]
    fn noise_is_the_jobs_own() {
        let (steady, unsteady) = ([100.0, 101.0, 99.0, 102.0, 98.0], [100.0, 140.0, 70.0, 125.0, 80.0]);
        assert_eq!(verdict(&steady, run(115.0, 1000)), Some(Verdict::WithinNoise));
        assert_eq!(verdict(&steady, run(150.0, 1000)), Some(Verdict::Slower));
        assert_eq!(verdict(&steady, run(70.0, 1000)), Some(Verdict::Faster));
        assert_eq!(verdict(&unsteady, run(150.0, 1000)), Some(Verdict::WithinNoise));
        assert_eq!(verdict(&unsteady, run(400.0, 1000)), Some(Verdict::Slower));
        assert_eq!(verdict(&[100.0, 140.0], run(145.0, 1000)), Some(Verdict::WithinNoise));
        assert_eq!(verdict(&[2.0, 2.0], run(2.9, 1000)), Some(Verdict::WithinNoise));
        assert_eq!(verdict(&[], run(150.0, 1000)), None);
    }

    #[test]
    fn one_odd_run_in_the_past_hides_nothing() {
        assert_eq!(verdict(&[100.0, 900.0, 101.0, 99.0], run(200.0, 1000)), Some(Verdict::Slower));
    }

    #[test]
    fn growth_is_named_only_where_it_explains_the_change() {
        assert_eq!(verdict(&[100.0; 3], run(200.0, 2000)), Some(Verdict::DataGrowth));
        assert_eq!(verdict(&[100.0; 3], run(400.0, 2000)), Some(Verdict::Slower));
        assert_eq!(verdict(&[100.0; 3], run(125.0, 1050)), Some(Verdict::Slower));
    }

    #[test]
    fn only_what_a_duration_can_show_is_said() {
        let with = |seconds, change: fn(&mut RecordedRun)| {
            let mut latest = run(seconds, 1000);
            change(&mut latest);
            verdict(&[100.0; 3], latest)
        };
        assert_eq!(with(10.0, |run| run.summary.ending = Ending::Failed), Some(Verdict::Failed));
        assert_eq!(with(10.0, |run| run.summary.ending = Ending::Unfinished), None);
        assert_eq!(with(300.0, |run| run.summary.ending = Ending::Unfinished), Some(Verdict::Slower));
        assert_eq!(with(300.0, |run| run.summary.streaming = true), None);
        assert_eq!(with(300.0, |run| run.experiment = true), None);
        assert_eq!(with(300.0, |run| run.summary.idle_ms = 200_000), Some(Verdict::WithinNoise));
    }

    #[test]
    fn a_slow_drift_shows_as_a_trend() {
        let days = |growth: f64| (0..30).map(move |day| 100.0 * growth.powi(day));
        let of = |runs| trend(&judge(Vec::new(), runs)).map(|trend| trend.verdict);
        let drifting = runs(&Vec::from_iter(days(1.015)));
        assert!(judge(Vec::new(), drifting.clone()).iter().all(|run| !run.regression));
        assert_eq!(of(drifting), Some(Verdict::Slower));
        assert_eq!(of(days(1.015).map(|size| run(size, size as u64 * 1000)).collect()), Some(Verdict::DataGrowth));
        assert_eq!(of(runs(&Vec::from_iter(days(0.98)))), Some(Verdict::Faster));
        assert_eq!(of(runs(&[100.0, 130.0, 80.0, 140.0, 90.0, 125.0])), Some(Verdict::WithinNoise));
        assert_eq!(of(runs(&[100.0, 200.0, 300.0])), None);
    }
}

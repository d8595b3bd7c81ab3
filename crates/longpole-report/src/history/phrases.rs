//! Words for runs, verdicts and best settings.

use longpole_model::Timestamp;
use longpole_model::history::{Ending, JudgedRun, SimilarJob, Standing, Trend, Verdict};
use longpole_model::stats::share;
use longpole_model::tuning::Best;
use longpole_model::units::{counted, duration, percent, times};

use crate::finding;

/// An input that changed by less than this share is not worth a word.
const INPUT_CHANGE: f64 = 0.1;

/// In UTC.
pub(crate) fn date(time: Timestamp, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(time).ok().filter(|_| time > 0);
    time.map(|time| time.strftime(format).to_string()).unwrap_or_default()
}

/// A word or two for a table.
pub(crate) fn state(judged: &JudgedRun) -> &'static str {
    let run = &judged.run;
    match (judged.standing.as_ref().map(|standing| standing.verdict), run.summary.ending) {
        _ if run.damaged => "damaged",
        (_, Ending::Failed) if run.experiment => "failed trial",
        (_, Ending::Failed) => "failed",
        _ if run.experiment => "trial",
        (Some(Verdict::Slower), _) => "slower",
        (Some(Verdict::DataGrowth), _) => "input grew",
        (Some(Verdict::Faster), _) => "faster",
        (_, Ending::Unfinished) => "unfinished",
        _ => "",
    }
}

pub fn standing(judged: &JudgedRun, standing: &Standing) -> String {
    let (id, run) = (judged.run.id, &judged.run.summary);
    let so_far = if run.ending == Ending::Unfinished { " so far" } else { "" };
    let took = format!("{}{so_far}", duration(run.active_ms()));
    let usual =
        format!("its usual {} (from {})", duration(standing.usual_ms), counted(standing.past_runs.into(), "run"));
    let ratio = times(share(run.active_ms() as f64, standing.usual_ms as f64));
    let mut sentences = vec![match standing.verdict {
        Verdict::Failed => format!("Run {id} failed after {took}; the job has succeeded before."),
        Verdict::Slower | Verdict::DataGrowth => format!("Run {id} regressed: {took} is {ratio} {usual}."),
        Verdict::WithinNoise => format!("Run {id} took {took}, within noise of {usual}."),
        Verdict::Faster => format!("Run {id} took {took}, faster than {usual}."),
    }];
    if run.ending == Ending::Succeeded {
        sentences.extend(input(standing.verdict, standing.input_ratio));
    }
    if judged.regression && !standing.new_rules.is_empty() {
        sentences.push(format!("New: {}.", standing.new_rules.join(", ")));
    }
    sentences.join(" ")
}

pub(crate) fn trend(trend: &Trend) -> String {
    let word = match trend.verdict {
        Verdict::Slower | Verdict::DataGrowth => "slowing",
        Verdict::Faster => "speeding up",
        Verdict::WithinNoise | Verdict::Failed => "no change beyond noise",
    };
    let (earlier, later) = (duration(trend.earlier_ms), duration(trend.later_ms));
    let sentence = format!(
        "Trend: {word}, {earlier} on average in the first half of {} good runs and {later} in the second.",
        trend.runs
    );
    Vec::from_iter([sentence].into_iter().chain(input(trend.verdict, trend.input_ratio))).join(" ")
}

fn input(verdict: Verdict, ratio: Option<f64>) -> Option<String> {
    let ratio = ratio?;
    let (grew, shrank) = (ratio > 1.0 + INPUT_CHANGE, ratio < 1.0 - INPUT_CHANGE);
    let growth = if ratio < 2.0 { format!("by {}", percent(ratio - 1.0)) } else { times(ratio) };
    Some(match verdict {
        Verdict::DataGrowth => format!("The input grew {growth}, which accounts for it."),
        Verdict::Slower if grew => format!("The input grew {growth}, too little to account for it."),
        Verdict::Slower => "The input did not grow.".to_owned(),
        _ if grew => format!("The input grew {growth}."),
        _ if shrank => format!("The input shrank by {}.", percent(1.0 - ratio)),
        _ => return None,
    })
}

pub(crate) fn gain(best: &Best) -> String {
    let fixed = if best.rules.is_empty() { String::new() } else { format!(", fixing {}", best.rules.join(", ")) };
    format!("from {} to {}{fixed}", duration(best.baseline_ms), duration(best.best_ms))
}

pub(crate) fn similar(job: &SimilarJob) -> String {
    let why = match job.shared_tags.as_slice() {
        [] => format!("{} the same shape", percent(job.likeness)),
        tags => format!("also tagged {}", tags.join(", ")),
    };
    let shared = match job.shared_rules.as_slice() {
        [] => String::new(),
        rules => format!(" This job has {} now.", rules.join(", ")),
    };
    format!("{} ({why}) went {}.{shared}", job.name, gain(&job.best))
}

pub(crate) fn setting_lines(best: &Best) -> String {
    best.settings.iter().map(finding::setting).collect::<Vec<_>>().join("\n")
}

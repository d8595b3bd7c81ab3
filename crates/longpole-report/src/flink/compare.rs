//! What changed between two sets of runs of a Flink job.

use longpole_model::comparison::{Noted, Verdict};
use longpole_model::dataflow::{Contrast, Measure};
use longpole_model::units::{bytes, count, duration, percent, rate, rows};

use super::Sheet;
use super::phrases::shown;
use crate::diagnose::title;
use crate::table::Table;

const SHOWN_OPERATORS: usize = 8;

pub fn compare(contrast: &Contrast, verbose: bool) -> Sheet {
    let verdict = match contrast.verdict {
        Verdict::NewlyFails => "Newly fails",
        Verdict::StillFails => "Still fails",
        Verdict::NoLongerFails => "Mended",
        Verdict::Slower => "Slower",
        Verdict::DataGrowth => "Slower because the data grew",
        Verdict::Faster => "Faster",
        Verdict::WithinNoise => "No clear change",
        Verdict::Inconclusive => "Too early to tell",
    };
    let measures = contrast.measures.iter().filter(|it| it.before > Some(0.0) || it.after > Some(0.0)).map(|change| {
        let (name, unit) = measure(change.name);
        vec![name.to_owned(), shown(change.before, unit), shown(change.after, unit), String::new()]
    });
    let pair = |[before, after]: [String; 2]| match (before.is_empty(), after.is_empty()) {
        _ if before == after => before,
        (true, _) => format!("none → {after}"),
        (_, true) => format!("{before} → none"),
        _ => format!("{before} → {after}"),
    };
    let operators = contrast.operators.iter().take(if verbose { usize::MAX } else { SHOWN_OPERATORS }).map(|it| {
        vec![
            pair(it.parallelism.map(|count| shown(count, |count| count.to_string()))),
            pair(it.busy_share.map(|share| shown(share, percent))),
            pair(it.busy_ms_per_record.map(|ms| shown(ms, milliseconds))),
            it.name.clone(),
        ]
    });
    let settings = contrast
        .settings
        .iter()
        .map(|it| vec![it.name.clone(), pair([&it.before, &it.after].map(|it| it.clone().unwrap_or_default()))]);
    let noted =
        |way: &str, all: &[Noted]| Vec::from_iter(all.iter().map(|it| format!("{way} ({}): {}", it.rule, it.summary)));
    Sheet {
        title: shown(contrast.after.last(), title),
        headline: format!("{verdict}. {}", contrast.reason),
        verdict: Some(contrast.verdict),
        notes: [noted("New", &contrast.new_findings), noted("Gone", &contrast.gone_findings)].concat(),
        tables: vec![
            ("Measures".to_owned(), Table::new(&["measure", ">before", ">after", ""], measures)),
            ("Operators".to_owned(), Table::new(&[">subtasks", ">busy", ">each record", "operator"], operators)),
            ("Settings".to_owned(), Table::new(&["setting", "change"], settings)),
        ],
        warnings: contrast.warnings.clone(),
    }
}

fn milliseconds(ms: f64) -> String {
    format!("{ms:.*} ms", if ms < 1.0 { 3 } else { 1 })
}

fn measure(name: Measure) -> (&'static str, fn(f64) -> String) {
    match name {
        Measure::RecordsPerSecond => ("records read", rate),
        Measure::DemandPerSecond => ("demand", rate),
        Measure::BusyMsPerRecord => ("busy time for each record", milliseconds),
        Measure::BackpressuredShare => ("sources backpressured", percent),
        Measure::LagRecords => ("lag", |lag| rows(lag as u64)),
        Measure::Slots => ("slots", |slots| count(slots.round() as u64)),
        Measure::CheckpointMs => ("checkpoint time", |ms| duration(ms as u64)),
        Measure::StateBytes => ("state", |size| bytes(size as u64)),
        Measure::Restarts => ("restarts", |restarts| count(restarts.round() as u64)),
    }
}

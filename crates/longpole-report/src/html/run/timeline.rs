//! The timeline's controls, key and data. `timeline-rows.js` names the fields of the arrays, which keep the page small.

use longpole_model::Status;
use longpole_model::portrait::{Bar, ExecutorPortrait, Holder, Portrait, Segment, StagePortrait};
use longpole_model::stats::share;
use longpole_model::units::{count, shorten};
use maud::html;
use serde_json::{Value, json};

use super::{Report, Section, mark_key};
use crate::html::parts::chart::chart;
use crate::html::parts::key;

pub(super) fn section(report: &Report<'_>, portrait: &Portrait) -> Option<Section> {
    let duration_ms =
        Some(report.diagnosis.overview.duration_ms).filter(|&ms| ms > 0 && !portrait.stages.is_empty())?;
    let mut drawn: Vec<_> = portrait.executors.iter().filter(|executor| !executor.lanes.is_empty()).collect();
    drawn.sort_by_key(|executor| (executor.id.len(), &executor.id));
    let tenths = |values: &[f64]| values.iter().map(|value| (value * 10.0).round() as u64).collect::<Vec<_>>();
    let load = &portrait.load;
    let data = json!({
        "duration": duration_ms,
        "path": portrait.path.iter().map(|it| segment(report, it)).collect::<Vec<_>>(),
        "load": {"slice": load.slice_ms, "slots": tenths(&load.slots), "running": tenths(&load.running)},
        "stages": portrait.stages.iter().map(|it| stage(report, it)).collect::<Vec<_>>(),
        "otherStages": portrait.other_stages,
        "executors": drawn.iter().map(|it| executor(it)).collect::<Vec<_>>(),
    });
    let bars = || drawn.iter().flat_map(|executor| &executor.lanes).flatten();
    let mut note =
        "Drag across it to zoom, or use + − ← → and 0. Click a stage or a task to open its stage.".to_owned();
    if drawn.len() < portrait.executor_count {
        let [drawn, all] = [drawn.len(), portrait.executor_count].map(|number| count(number as u64));
        note += &format!(" It shows {drawn} of {all} executors, those with slow or failed tasks first.");
    }
    if bars().any(|bar| bar.tasks > 1) {
        note += " Short tasks are merged; slow and failed ones are not.";
    }
    let lost = drawn.iter().any(|executor| executor.died).then_some(("lost", "executor lost"));
    let marks = mark_key(bars().map(|bar| bar.mark)).chain(lost);
    let gap = if report.lacks_events() { "gap: no stage in the log" } else { "gap: start-up, driver or idle" };
    let meanings = [("path", "critical path"), ("gap", gap)].into_iter().chain(marks);
    let controls =
        [("earlier", "←", "Earlier"), ("later", "→", "Later"), ("out", "−", "Zoom out"), ("in", "+", "Zoom in")];
    let body = html! {
        div.card.timeline.scripted {
            div.toolbar {
                (key(meanings))
                div.controls {
                    output {}
                    @for (action, sign, name) in controls {
                        button type="button" data-action=(action) aria-label=(name) { (sign) }
                    }
                    button type="button" data-action="reset" { "Whole run" }
                }
            }
            (chart("timeline", "Timeline of stages and executors", &data))
        }
        p.notice.unscripted { "The charts need JavaScript. Open this file in a browser to see them." }
    };
    Some(Section { id: "timeline", name: "Timeline", heading: "Timeline", note, body })
}

fn segment(report: &Report<'_>, segment: &Segment) -> Value {
    let Segment { from, to, holder } = *segment;
    match holder {
        Holder::StartUp | Holder::Driver | Holder::Idle if report.lacks_events() => json!([from, to, "unknown", 0]),
        Holder::StartUp => json!([from, to, "start-up", 0]),
        Holder::Driver => json!([from, to, "driver", 0]),
        Holder::Idle => json!([from, to, "idle", 0]),
        Holder::Stage(stage) => json!([from, to, stage.to_string(), 100]),
        Holder::Mixed { stages_ms } => json!([from, to, "", hundredths(stages_ms, to - from)]),
    }
}

fn stage(report: &Report<'_>, stage: &StagePortrait) -> Value {
    let state = match stage.status {
        Status::Failed => "failed",
        _ if stage.critical_ms > 0 => "path",
        _ => "ordinary",
    };
    json!([
        stage.from,
        stage.to,
        stage.name.to_string(),
        shorten(&stage.label, 60),
        state,
        stage.planned_tasks,
        report.stage_id(stage.name)
    ])
}

fn executor(executor: &ExecutorPortrait) -> Value {
    let lanes = executor.lanes.iter().map(|lane| lane.iter().map(bar).collect::<Vec<_>>());
    json!({
        "id": shorten(&executor.id, 40),
        "host": shorten(&executor.host, 80),
        "from": executor.from,
        "to": executor.to,
        "death": executor.removal_reason.as_deref().filter(|_| executor.died).map(|reason| shorten(reason, 160)),
        "lanes": lanes.collect::<Vec<_>>(),
    })
}

fn bar(bar: &Bar) -> Value {
    let (ms, stage) = (bar.to - bar.from, bar.stage.to_string());
    match bar.tasks {
        1 => json!([bar.from, ms, stage, bar.mark as u8, bar.partition]),
        tasks => json!([bar.from, ms, stage, bar.mark as u8, bar.longest_ms, tasks, hundredths(bar.busy_ms, ms)]),
    }
}

fn hundredths(part: u64, whole: u64) -> u8 {
    (share(part as f64, whole as f64).min(1.0) * 100.0).round() as u8
}

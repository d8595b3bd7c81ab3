//! Where the time went: the run's duration, the tasks' time and the cores' time.

use longpole_model::portrait::StageName;
use longpole_model::stats::share;
use longpole_model::units::{duration, percent};
use maud::html;

use super::{Report, Section};
use crate::diagnose::phrases;
use crate::html::parts::{Tone, meter, stack};

const NAMED_STAGES: usize = 5;

pub(super) fn section(report: &Report<'_>) -> Option<Section> {
    let diagnosis = report.diagnosis;
    let whole_ms = Some(diagnosis.overview.duration_ms as f64).filter(|&ms| ms > 0.0)?;
    let parts = phrases::time_parts(diagnosis, NAMED_STAGES);
    let longest_ms = parts.iter().map(|&(_, ms, _)| ms).max()? as f64;
    let stage = |part: &str| -> Option<StageName> {
        report.detailed.iter().copied().find(|stage| part.strip_prefix("stage ") == Some(&stage.to_string()))
    };
    let usage = &diagnosis.usage;
    let body = html! {
        div.pair.lopsided {
            ul.card.parts {
                @for (name, ms, note) in &parts {
                    li {
                        span.name {
                            @if let Some(stage) = stage(name) { (report.stage_link(stage, name)) } @else { (name) }
                            @if report.lacks_events() && !name.contains("stage") { " or missing events" }
                            " " small { (note) }
                        }
                        @let tone = if name.contains("stage") { Tone::Accent } else { Tone::Plain };
                        (meter(share(*ms as f64, longest_ms), tone))
                        b { (duration(*ms)) }
                        span.share { (percent(*ms as f64 / whole_ms)) }
                    }
                }
            }
            @if diagnosis.task_time.total() > 0.0 {
                div.card {
                    div { h3 { "Task time" } (stack(&phrases::task_time_parts(&diagnosis.task_time))) }
                    div {
                        h3 { "Core-hours" }
                        div.tall { (meter(share(usage.used_core_ms as f64, usage.held_core_ms as f64), Tone::Accent)) }
                        p.note { (phrases::cores(usage)) }
                    }
                }
            }
        }
    };
    let note = match report.lacks_events() {
        true => "Events are missing, so stages may have run in the time that the log shows none.",
        false => "Start-up, the driver and the stages on the critical path add up to the duration.",
    };
    Some(Section { id: "time", name: "Time", heading: "Where the time went", note: note.to_owned(), body })
}

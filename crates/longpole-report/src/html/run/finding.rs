//! One finding: the cause, what removing it saves, the fixes, and links to the evidence.

use longpole_model::portrait::{Mark, StagePortrait};
use longpole_model::stats::share;
use longpole_model::units::{bytes, count, duration, percent};
use longpole_model::{Finding, Fix, Quantity};
use maud::{Markup, html};

use super::{Report, Section, stage};
use crate::finding as phrases;
use crate::html::parts::{Tone, chip, code, meter, sentence};

/// This rule names a stage only to say where in the run it is.
const BESIDE_ITS_STAGE: &str = "driver-gap";

pub(super) fn open(report: &Report<'_>, sections: &[Section], rank: usize, finding: &Finding) -> Markup {
    let (headline, rest) = split(&finding.summary);
    html! {
        article.card.verdict.(Tone::from(finding.severity)) {
            div.finding {
                div.story {
                    p.tags { (tags(finding)) @if report.lacks_events() { " " (chip(Tone::Plain, "incomplete log")) } }
                    h2.headline { (headline) }
                    (explanation(report, sections, rank, finding, rest))
                }
                (aside(report, rank, finding))
                div.story { (fixes(finding)) }
            }
        }
    }
}

pub(super) fn folded(report: &Report<'_>, sections: &[Section], rank: usize, finding: &Finding) -> Markup {
    let (headline, rest) = split(&finding.summary);
    let saving = phrases::saving(finding, report.diagnosis);
    html! {
        details {
            summary {
                span.tags { (tags(finding)) }
                span.gist { (headline) @if let Some(stage) = finding.stages.first() { " " small { "stage " (stage) } } }
                @if let Some(ms) = likely_ms(finding) { b { "saves " (duration(ms)) } }
            }
            div.story {
                @if !saving.is_empty() { p { (sentence(&saving)) } }
                (explanation(report, sections, rank, finding, rest))
                (fixes(finding))
            }
        }
    }
}

/// The first sentence, and the rest.
fn split(summary: &str) -> (&str, &str) {
    let is_end = |&at: &usize| summary[at + 2..].starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit());
    summary.split_at(summary.match_indices(". ").map(|(at, _)| at).find(is_end).map_or(summary.len(), |at| at + 1))
}

fn tags(finding: &Finding) -> Markup {
    html! { (chip(finding.severity.into(), finding.severity.name())) " " code { (finding.rule) } }
}

fn likely_ms(finding: &Finding) -> Option<u64> {
    finding.saving_ms.map(|saving| saving.likely as u64).filter(|&ms| ms >= 100)
}

fn stage_of<'a>(report: &Report<'a>, rank: usize) -> Option<&'a StagePortrait> {
    report.portrait.and_then(|portrait| Some(&portrait.stages[portrait.places[rank].stage?]))
}

fn explanation(report: &Report<'_>, sections: &[Section], rank: usize, finding: &Finding, rest: &str) -> Markup {
    let text = format!("{rest} {}", finding.notes.join(" "));
    let place = phrases::place(finding);
    html! {
        @if !text.trim().is_empty() { p { (text.trim()) } }
        @for symptom in &finding.symptoms {
            p.symptom { "Follows from this (" code { (symptom.rule) } "): " (symptom.summary) }
        }
        @if !place.is_empty() { p.note { (place) } }
        (links(report, sections, rank, finding))
    }
}

fn links(report: &Report<'_>, sections: &[Section], rank: usize, finding: &Finding) -> Markup {
    let Some(portrait) = report.portrait else {
        let subject = match finding.rule {
            "flink-slow-checkpoints" | "flink-state-growth" => "checkpoints",
            "flink-key-skew" | "flink-key-groups" | "flink-source-skew" | "flink-overprovisioned" => "subtasks",
            _ => "graph",
        };
        let section = sections.iter().find(|section| section.id == subject);
        return html! { @if let Some(it) = section { p.links { a href={ "#" (report.id(it.id)) } { (it.heading) } } } };
    };
    let (stage, query) = (stage_of(report, rank), portrait.places[rank].query.map(|at| &portrait.queries[at]));
    let subject = match finding.rule {
        "gc-pressure" | "spill" | "out-of-memory" | "excess-memory" | "cache-does-not-fit" => "memory",
        "straggler" | "executor-loss" | "executor-churn" | "task-failures" => "executors",
        "too-few-executors" | "idle-executors" => "size",
        "streaming-lag" => "streams",
        "bad-setting" => "settings",
        _ => "",
    };
    let zoom = stage.filter(|_| finding.rule != BESIDE_ITS_STAGE).map(|it| format!("{},{}", it.from, it.to));
    let section = |id: &str| sections.iter().find(|section| section.id == id);
    html! {
        p.links {
            @if let Some(stage) = stage.filter(|stage| stage.tasks.is_some()) {
                (report.stage_link(stage.name, &format!("Tasks of stage {}", stage.name)))
            }
            @if let Some(query) = query { a href={ "#" (report.query_id(query.id)) } { "Plan of query " (query.id) } }
            @if let Some(timeline) = section("timeline").filter(|_| subject != "settings") {
                a.scripted href={ "#" (report.id(timeline.id)) } data-zoom=(zoom.unwrap_or_default()) { "Timeline" }
            }
            @if let Some(section) = section(subject) { a href={ "#" (report.id(section.id)) } { (section.heading) } }
        }
    }
}

/// The saving, and the stage's plot if some of its tasks stand out, or else what its tasks spent their time on.
fn aside(report: &Report<'_>, rank: usize, finding: &Finding) -> Markup {
    let saving = phrases::saving(finding, report.diagnosis);
    let stage = stage_of(report, rank).filter(|_| finding.rule != BESIDE_ITS_STAGE);
    let tasks = stage.and_then(|stage| stage.tasks.as_ref());
    let plot = tasks.filter(|tasks| tasks.dots.iter().any(|dot| matches!(dot.mark, Mark::Heavy | Mark::Slow)));
    html! {
        @if !saving.is_empty() || plot.is_some() {
            aside {
                @if !saving.is_empty() {
                    div.saving {
                        @if let Some(ms) = likely_ms(finding) {
                            strong { "−" (duration(ms)) }
                            @let part = share(ms as f64, report.diagnosis.time.active_ms() as f64);
                            (meter(part, Tone::Good))
                        }
                        p { (sentence(&saving)) }
                    }
                }
                @if let Some(tasks) = plot { div.scripted { (stage::scatter(tasks)) (stage::key(tasks)) } }
                @else if let Some(stage) = stage { (stage::task_time(stage)) }
            }
        }
    }
}

fn fixes(finding: &Finding) -> Markup {
    html! {
        @if !finding.fixes.is_empty() { ol.fixes { @for it in &finding.fixes { li { (fix(it)) } } } }
        @if let Some(query) = &finding.key_query { details { summary { "To name the keys" } (code(query)) } }
        @if !finding.evidence.is_empty() {
            details {
                summary { "The numbers behind it" }
                dl.facts { @for (name, value) in &finding.evidence { (fact(name, value)) } }
            }
        }
    }
}

fn fix(fix: &Fix) -> Markup {
    let settings: Vec<_> = fix.settings.iter().map(phrases::setting).collect();
    html! {
        p { (fix.text) @if let Some(risk) = &fix.risk { " " span.note { "Risk: " (risk) } } }
        @if let Some(state) = phrases::saved_state(fix) { p.note { (state) } }
        @if !settings.is_empty() { (code(&settings.join("\n"))) }
        @if let Some(snippet) = &fix.snippet { (code(snippet)) }
    }
}

fn fact(name: &str, value: &Quantity) -> Markup {
    let value = match value {
        Quantity::Count(number) => count(*number),
        Quantity::Bytes(size) => bytes(*size),
        Quantity::Milliseconds(ms) => duration(*ms),
        Quantity::Ratio(ratio) if name.contains("share") => percent(*ratio),
        Quantity::Ratio(ratio) => format!("{ratio:.2}"),
        Quantity::Flag(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Quantity::Word(word) => word.clone(),
        Quantity::Words(words) => words.join(", "),
        Quantity::Unknown => "unknown".to_owned(),
    };
    html! { div { dt { (name.trim_end_matches("_ms").replace('_', " ")) } dd { (value) } } }
}

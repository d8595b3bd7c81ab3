//! The pages of `serve`. They are all at its root and link to each other by relative addresses, so a proxy may add a path.

mod job;
mod jobs;

pub use job::job;
pub use jobs::jobs;
use longpole_model::Diagnosis;
use longpole_model::history::{Ending, JudgedRun, RecordedRun, RunId};
use longpole_model::portrait::Portrait;
use longpole_model::units::shorten;
use maud::{Markup, html};
use url::form_urlencoded::Serializer;

use super::parts::table::Cell;
use super::parts::{Tone, chip, notices};
use super::run::Report;
use super::shell::{self, Sharing};
use crate::history::phrases;

pub fn run(recorded: &RecordedRun, diagnosis: &Diagnosis, portrait: Option<&Portrait>) -> String {
    let preface = html! {
        p.links {
            a href=(job_address(&recorded.job)) { "All runs of " (shorten(&recorded.job, 80)) }
            a href={ "compare?after=" (recorded.id) } { "Compare with the runs before it" }
        }
    };
    let report = Report::new(diagnosis, portrait, None).render(&preface);
    shell::page(&crate::diagnose::title(&diagnosis.overview), Sharing::Served, &report)
}

pub fn problem(title: &str, text: &str) -> String {
    let body = html! { div.view { (shell::bar(&[])) main { header.masthead { h1 { (title) } } (notices([text])) } } };
    shell::page(title, Sharing::Served, &body)
}

fn address(page: &str, fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    format!("{page}?{}", Serializer::new(String::new()).extend_pairs(given).finish())
}

fn job_address(job: &str) -> String {
    address("job", &[("name", job)])
}

fn job_link(job: &str) -> Markup {
    html! { a href=(job_address(job)) { (shorten(job, 80)) } }
}

fn run_link(id: RunId, text: &str) -> Markup {
    html! { a href={ "run?id=" (id) } { (text) } }
}

fn when(run: &RecordedRun) -> String {
    Some(phrases::date(run.summary.started_ms, "%F %R"))
        .filter(|it| !it.is_empty())
        .unwrap_or(format!("run {}", run.id))
}

fn started(run: &RecordedRun) -> Cell {
    Cell::sorted(run.summary.started_ms.max(0) as u64, run_link(run.id, &when(run)))
}

fn state(judged: &JudgedRun) -> Cell {
    let tone = match phrases::state(judged) {
        "" => return Cell::of(""),
        "faster" => Tone::Good,
        _ if judged.run.summary.ending == Ending::Failed => Tone::Critical,
        _ if judged.regression => Tone::Warning,
        _ => Tone::Plain,
    };
    Cell::of(chip(tone, phrases::state(judged)))
}

fn first_finding(run: &RecordedRun) -> Cell {
    run.summary.findings.first().map_or_else(|| Cell::of(""), |it| Cell::of(chip(it.severity.into(), &it.rule)))
}

fn money(amount: Option<f64>) -> Cell {
    let cell = |amount: f64| Cell::sorted((amount * 1e6) as u64, longpole_model::units::money(amount));
    amount.filter(|&amount| amount > 0.0).map_or_else(|| Cell::of(""), cell)
}

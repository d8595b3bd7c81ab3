//! One application's report: the verdict, then the evidence.

mod appendix;
mod executors;
mod finding;
mod flink;
mod memory;
mod plan;
mod stage;
mod stages;
mod time;
mod timeline;
mod verdict;

use std::collections::HashSet;

use longpole_model::Diagnosis;
use longpole_model::diagnosis::{Confidence, Overview, Usage};
use longpole_model::portrait::{Mark, Portrait, StageName};
use longpole_model::units::shorten;
use maud::{Markup, html};

use super::parts::{notices, section};
use super::shell;
use crate::diagnose::phrases::{cluster, facts};

/// Longer errors and descriptions are cut.
const TEXT_CHARS: usize = 600;

pub struct Report<'a> {
    diagnosis: &'a Diagnosis,
    portrait: Option<&'a Portrait>,
    /// On a page of many reports, the id of this one.
    scope: Option<String>,
    /// The stages that have a panel to link to.
    detailed: HashSet<StageName>,
}

struct Section {
    id: &'static str,
    /// In the bar at the top.
    name: &'static str,
    heading: &'static str,
    note: String,
    body: Markup,
}

impl<'a> Report<'a> {
    pub fn new(diagnosis: &'a Diagnosis, portrait: Option<&'a Portrait>, scope: Option<String>) -> Self {
        let stages = portrait.into_iter().flat_map(|portrait| &portrait.stages);
        let detailed = stages.filter(|stage| stage.tasks.is_some()).map(|stage| stage.name).collect();
        Self { diagnosis, portrait, scope, detailed }
    }

    /// `preface` goes above the verdict.
    pub fn render(&self, preface: &Markup) -> Markup {
        let evidence = self.portrait.into_iter().flat_map(|portrait| {
            let parts = [
                timeline::section,
                stages::section,
                plan::section,
                memory::section,
                executors::section,
                appendix::streams,
                appendix::size,
                appendix::settings,
            ];
            parts.map(|part| part(self, portrait))
        });
        let sections: Vec<Section> = match &self.diagnosis.dataflow {
            Some(flow) => flink::sections(self, flow),
            None => [time::section(self)].into_iter().chain(evidence).flatten().collect(),
        };
        let home = self.scope.as_ref().map(|_| ("applications".to_owned(), "← All"));
        let links = home.into_iter().chain([(self.id("verdict"), "Verdict")]);
        let links: Vec<_> = links.chain(sections.iter().map(|it| (self.id(it.id), it.name))).collect();
        html! {
            div.view id=[&self.scope] {
                (shell::bar(&links))
                main {
                    (heading(&self.diagnosis.overview, &facts(self.diagnosis)))
                    (preface)
                    (verdict::section(self, &sections))
                    @for it in &sections { (section(&self.id(it.id), it.heading, &it.note, &it.body)) }
                    @if self.portrait.is_none() && self.diagnosis.dataflow.is_none() {
                        (notices(["There was no room for this report's charts. Diagnose its log alone to see them."]))
                    }
                }
            }
        }
    }

    /// A quiet stretch of such a log may be a hole in it.
    fn lacks_events(&self) -> bool {
        self.diagnosis.confidence == Confidence::Low && self.diagnosis.dataflow.is_none()
    }

    fn id(&self, name: &str) -> String {
        self.scope.as_ref().map_or_else(|| name.to_owned(), |scope| format!("{scope}-{name}"))
    }

    fn stage_id(&self, stage: StageName) -> Option<String> {
        self.detailed.contains(&stage).then(|| self.id(&format!("stage-{stage}")))
    }

    fn query_id(&self, query: u64) -> String {
        self.id(&format!("query-{query}"))
    }

    /// `text`, as a link if the stage has a panel.
    fn stage_link(&self, stage: StageName, text: &str) -> Markup {
        html! { @if let Some(id) = self.stage_id(stage) { a href={ "#" (id) } { (text) } } @else { (text) } }
    }
}

pub fn masthead(overview: &Overview, usage: &Usage) -> Markup {
    heading(overview, &cluster(overview, usage))
}

fn heading(overview: &Overview, facts: &str) -> Markup {
    let attempt = overview.attempt.as_ref().map(|attempt| format!(", attempt {attempt}")).unwrap_or_default();
    let id = overview.id.as_ref().map(|id| format!("{id}{attempt}"));
    let name = shorten(overview.name.as_deref().unwrap_or(&overview.source), 120);
    shell::masthead(&name, id.as_deref(), facts)
}

/// The class that gives a mark its colour and shape, and what it means. The scripts know them in this order.
const MARKS: [(&str, &str); 6] = [
    ("ordinary", "task"),
    ("running", "still running"),
    ("killed", "killed"),
    ("slow", "straggler: slow with no more data"),
    ("heavy", "skewed: slow with more data"),
    ("failed", "failed"),
];

/// The entries of a key for the marks that occur.
fn mark_key(marks: impl IntoIterator<Item = Mark>) -> impl Iterator<Item = (&'static str, &'static str)> {
    std::collections::BTreeSet::from_iter(marks).into_iter().map(|mark| MARKS[mark as usize])
}

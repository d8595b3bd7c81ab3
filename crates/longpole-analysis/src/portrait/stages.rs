//! Chooses the stages that a page lists, and those whose tasks it shows.

use std::cmp::Reverse;

use longpole_model::portrait::{StageName, StagePortrait};
use longpole_model::units::shorten;
use longpole_model::{FailureKind, Finding, Run, Severity, Status};
use rustc_hash::FxHashMap;

use super::{name, since_start, tasks};
use crate::context::Context;

const MOST_LISTED: usize = 1000;
const MOST_DETAILED: usize = 80;
const MOST_DOTS: usize = 10_000;
const MOST_OTHER_SPANS: u64 = 1000;
const LABEL_CHARS: usize = 100;

pub struct Ranking {
    /// Stage indexes, those that matter most first.
    order: Vec<usize>,
    /// The attempt that shows each finding best.
    pub of_findings: Vec<Option<usize>>,
    critical_ms: FxHashMap<StageName, u64>,
    /// By stage id.
    rules: FxHashMap<u32, Vec<&'static str>>,
}

impl Ranking {
    pub fn of(cx: &Context<'_>, findings: &[Finding]) -> Self {
        let stages = &cx.run.stages;
        let mut critical_ms = FxHashMap::default();
        for step in &cx.timeline.time.critical_path {
            *critical_ms.entry(StageName { id: step.stage, attempt: step.attempt }).or_default() += step.time_ms;
        }
        let mut rules: FxHashMap<u32, Vec<_>> = FxHashMap::default();
        for finding in findings.iter().filter(|finding| finding.severity > Severity::Info) {
            for &id in &finding.stages {
                let named = rules.entry(id).or_default();
                named.extend((!named.contains(&finding.rule)).then_some(finding.rule));
            }
        }
        let telling_attempt = |finding: &Finding| {
            let id = *finding.stages.first()?;
            let attempts = (0..stages.len()).filter(|&at| stages[at].id == id);
            attempts.max_by_key(|&at| (!stages[at].lost.is_empty(), stages[at].duration_ms()))
        };
        let of_findings: Vec<_> = findings.iter().map(telling_attempt).collect();
        let mut order: Vec<usize> = (0..stages.len()).collect();
        order.sort_by_cached_key(|&at| {
            let stage = &stages[at];
            let rank = of_findings.iter().position(|&named| named == Some(at)).unwrap_or(usize::MAX);
            let weight = critical_ms.get(&name(stage)).unwrap_or(&0) + stage.duration_ms();
            (rank, stage.status == Status::Succeeded, Reverse(weight))
        });
        Self { order, of_findings, critical_ms, rules }
    }

    pub fn listed(&self) -> &[usize] {
        &self.order[..self.order.len().min(MOST_LISTED)]
    }

    /// `queries` are the indexes of the queries whose plans are shown.
    pub fn portray(&self, cx: &Context<'_>, queries: &[usize]) -> Vec<StagePortrait> {
        let mut dots = 0;
        let portray = |(rank, &at): (usize, &usize)| {
            let view = &cx.stages[at];
            let tasks = (rank < MOST_DETAILED && dots < MOST_DOTS).then(|| tasks::portray(cx, view, queries));
            dots += tasks.as_ref().map_or(0, |tasks| tasks.dots.len());
            StagePortrait {
                name: name(view),
                label: shorten(&cx.run.stage_label(view), LABEL_CHARS),
                status: view.status,
                from: since_start(cx.run, view.submitted),
                to: since_start(cx.run, view.ended.max(view.submitted)),
                critical_ms: self.critical_ms.get(&name(view)).copied().unwrap_or(0),
                planned_tasks: view.planned_tasks,
                finished_tasks: (view.tasks.len() as u64).min(view.planned_tasks.into()),
                failed_tasks: view.lost.iter().filter(|lost| lost.failure.kind != FailureKind::Killed).count() as u64,
                totals: view.totals,
                typical_ms: (!view.tasks.is_empty()).then(|| view.typical_ms() as u64),
                longest_ms: view.longest_ms as u64,
                rules: self.rules.get(&view.id).cloned().unwrap_or_default(),
                tasks,
            }
        };
        self.listed().iter().enumerate().map(portray).collect()
    }

    /// When the unlisted stages ran, without the pauses that are too short to see.
    pub fn other_spans(&self, run: &Run) -> Vec<(u64, u64)> {
        let others = self.order[self.listed().len()..].iter().map(|&at| &run.stages[at]);
        let mut spans: Vec<_> = others.map(|it| (since_start(run, it.submitted), since_start(run, it.ended))).collect();
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let is_near = next.0 <= kept.1 + run.duration_ms() / MOST_OTHER_SPANS;
            kept.1 = if is_near { kept.1.max(next.1) } else { kept.1 };
            is_near
        });
        spans
    }
}

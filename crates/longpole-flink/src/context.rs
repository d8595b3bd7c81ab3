//! What the rules share.

use longpole_model::dataflow::Basis;
use longpole_model::stats::share;
use longpole_model::units::shorten;
use longpole_model::{Finding, Severity};

use crate::Job;
use crate::flow::Flow;
use crate::job::{Sample, Vertex};
use crate::load::Unmeasured;

pub(crate) struct Context<'a> {
    pub sample: &'a Sample,
    pub earlier: Option<&'a Sample>,
    pub flow: Result<Flow<'a>, Unmeasured>,
    /// For each vertex. It is the present parallelism unless something holds the job back.
    pub advised: Vec<u32>,
}

impl<'a> Context<'a> {
    pub fn new(job: &'a Job) -> Self {
        let flow = Flow::of(job);
        let advised = match &flow {
            Ok(flow) if !flow.culprits.is_empty() => flow.advised(),
            _ => job.latest.parallelism(),
        };
        Self { sample: &job.latest, earlier: job.earlier.as_ref(), flow, advised }
    }

    pub fn vertex(&self, at: usize) -> &'a Vertex {
        &self.sample.vertices[at]
    }

    /// As a sentence has it.
    pub fn name(&self, at: usize) -> String {
        format!("\"{}\"", shorten(&self.vertex(at).name, 80))
    }

    pub fn names(&self, vertices: &[usize]) -> String {
        let named: Vec<_> = vertices.iter().take(3).map(|&at| self.name(at)).collect();
        let more = vertices.len() - named.len();
        named.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
    }

    pub fn finding(&self, severity: Severity, vertices: &[usize], summary: String) -> Finding {
        let operators = vertices.iter().map(|&at| self.vertex(at).name.clone()).collect();
        Finding { severity, operators, summary, ..Finding::default() }
    }

    /// How much an uneven spread over this vertex matters, if at all.
    pub fn strain(&self, flow: &Flow<'_>, at: usize) -> Option<Severity> {
        let busiest = flow.of_vertex(at).busiest().filter(|_| !flow.sleeps_for_input(at))?;
        if self.sample.batch {
            // In a batch something is always busy, so what counts is how long the rest wait for it.
            let longest_ms = self.vertex(at).subtasks.iter().map(|it| it.duration_ms).max()? as f64;
            let wait_ms = longest_ms * (busiest - flow.of_vertex(at).work()? / f64::from(self.vertex(at).parallelism));
            return (share(wait_ms, self.sample.duration_ms as f64) >= 0.2).then_some(Severity::Warning);
        }
        match busiest {
            _ if flow.culprits.contains(&at) => Some(self.severity_of_culprit(flow, at)),
            0.8.. => Some(Severity::Warning),
            0.6.. => Some(Severity::Info),
            _ => None,
        }
    }

    pub fn severity_of_culprit(&self, flow: &Flow<'_>, at: usize) -> Severity {
        let is_held_hard = flow.demands[at].is_lower_bound && flow.pressure_on(at) >= 0.5;
        if flow.falls_behind(at) || is_held_hard { Severity::Critical } else { Severity::Warning }
    }

    /// The share of the time for which a TaskManager is stopped for garbage collection. One that is stopped for long
    /// may be missing from a sample, and is then judged by Flink's own mean.
    pub fn gc_share(&self, manager: &str) -> Option<f64> {
        let (load, now) = (&self.flow.as_ref().ok()?.load, self.sample.managers.get(manager)?);
        let earlier = self.earlier.filter(|_| load.basis == Basis::Samples);
        let measured = || Some(share(now.gc_ms? - earlier?.managers.get(manager)?.gc_ms?, load.span_ms));
        measured().or(now.recent_gc_share).map(|share| share.clamp(0.0, 1.0))
    }
}

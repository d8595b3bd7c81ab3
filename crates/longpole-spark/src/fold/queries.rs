//! Queries, their settings and their latest plans.

use std::sync::Arc;

use longpole_model::describe::partition_dependent;
use longpole_model::{Metric, Operator, Plan, Query, Settings, Status};
use rustc_hash::FxHashMap;

use super::{Fold, call_site};
use crate::operator_kind::classify;
use crate::wire::plan::{WirePlan, indexes};
use crate::wire::sql::{DriverMetrics, QueryEnd, QueryReplanned, QueryStart, Unread};

/// The value of a metric that nothing has reported yet. No count is this large.
pub(super) const UNREPORTED: u64 = u64::MAX;

/// What Spark itself puts among a job's properties.
const NOT_SETTINGS: [&str; 7] = [
    "spark.sql.dataset.queryExecution.id",
    "spark.sql.execution.query.id",
    "spark.sql.execution.id",
    "spark.sql.execution.root.id",
    "spark.sql.execution.parent",
    "spark.sql.warehouse.dir",
    "spark.sql.catalogImplementation",
];

#[derive(Clone, Default)]
pub(super) struct State {
    by_id: FxHashMap<u64, usize>,
    /// The latest plan of each query that has not ended.
    open_plans: FxHashMap<usize, WirePlan>,
    /// By query: accumulator ids and values in the order reported.
    pub driver_metrics: FxHashMap<usize, Vec<(u64, u64)>>,
}

impl Fold {
    pub(super) fn query_index(&self, id: u64) -> Option<usize> {
        self.queries.by_id.get(&id).copied()
    }

    pub(super) fn query_started(&mut self, mut start: QueryStart<'_>) {
        let started = self.at(start.time);
        if self.query_index(start.execution_id).is_some_and(|at| self.run.queries[at].started == started) {
            return;
        }
        let at = self.run.queries.len();
        let (description, stack) = (start.description.unwrap_or_default(), start.details.unwrap_or_default());
        start.modified_configs.iter().for_each(|(key, value)| self.texts.redactor.learn(key, value));
        if self.application.language.is_none() {
            self.application.language = call_site::language(&description, &stack);
        }
        let site = call_site::from_name(&description).or(call_site::from_stack(&stack));
        let described = || start.physical_plan_description.as_ref().map(Unread::read).unwrap_or_default();
        start.spark_plan_info.iter_mut().for_each(|plan| plan.complete_command(described));
        let is_cut = start.spark_plan_info.as_ref().is_some_and(WirePlan::is_cut);
        self.run.queries.push(Query {
            partition_dependent: is_cut.then(|| partition_dependent(&described())).flatten().map(Into::into),
            id: start.execution_id,
            description: self.texts.get(description.trim()),
            call_site: site.map(|site| self.texts.get(site)),
            started,
            ..Query::default()
        });
        self.queries.by_id.insert(start.execution_id, at);
        self.queries.open_plans.extend(start.spark_plan_info.map(|plan| (at, plan)));
        self.settings_seen(at, start.modified_configs.iter());
    }

    /// Keeps those that differ from the launch settings.
    pub(super) fn settings_seen<'a>(&mut self, at: usize, pairs: impl Iterator<Item = (&'a str, &'a str)>) {
        for (key, raw) in pairs {
            let known = self.run.query_settings(&self.run.queries[at]).explicit(key);
            if known == Some(raw) || NOT_SETTINGS.contains(&key) {
                continue;
            }
            self.texts.redactor.learn(key, raw);
            let (key, value) = self.texts.setting(key, raw);
            if known != Some(&value) {
                Arc::<Settings>::make_mut(&mut self.run.queries[at].overrides).0.insert(key, value);
            }
        }
        if let [.., previous, query] = &mut self.run.queries[..=at]
            && previous.overrides == query.overrides
        {
            query.overrides = previous.overrides.clone();
        }
    }

    pub(super) fn query_replanned(&mut self, event: QueryReplanned) {
        self.queries.open_plans.extend(self.query_index(event.execution_id).map(|at| (at, event.spark_plan_info)));
    }

    pub(super) fn query_ended(&mut self, end: &QueryEnd) {
        let ended = self.at(end.time);
        let Some(at) = self.query_index(end.execution_id) else { return };
        let query = &mut self.run.queries[at];
        query.ended = ended.max(query.started);
        query.failure =
            end.error_message.as_deref().filter(|error| !error.is_empty()).map(|error| self.texts.error(error));
        query.status = if query.failure.is_some() { Status::Failed } else { Status::Succeeded };
        if let Some(plan) = self.queries.open_plans.remove(&at) {
            self.keep_plan(at, &plan);
        }
    }

    pub(super) fn driver_metrics_seen(&mut self, event: DriverMetrics) {
        let Some(at) = self.query_index(event.execution_id as u64) else { return };
        let updates = event.accum_updates.into_iter().map(|(id, value)| (id.0, value.0));
        self.queries.driver_metrics.entry(at).or_default().extend(updates);
    }

    pub(super) fn keep_open_plans(&mut self) {
        for (at, plan) in std::mem::take(&mut self.queries.open_plans) {
            self.keep_plan(at, &plan);
        }
    }

    fn keep_plan(&mut self, at: usize, plan: &WirePlan) {
        let mut operators = Vec::with_capacity(plan.nodes.len());
        for node in &plan.nodes {
            let texts = &mut self.texts;
            let metadata = plan.metadata[indexes(&node.metadata)].iter();
            let metadata = metadata.map(|(key, value)| (texts.get(key), texts.get(plan.string(value)))).collect();
            let metrics = plan.metrics[indexes(&node.metrics)].iter().map(|metric| Metric {
                name: texts.get(plan.string(&metric.name)),
                accumulator: metric.accumulator,
                unit: metric.unit,
                value: UNREPORTED,
            });
            operators.push(Operator {
                kind: classify(plan.string(&node.name)),
                metrics: metrics.collect(),
                name: texts.get(plan.string(&node.name)),
                text: texts.get(plan.string(&node.text)),
                metadata,
                partition_bytes: Box::default(),
                parent: node.parent,
                end: node.end,
            });
        }
        self.run.queries[at].plan = Plan { operators };
    }
}

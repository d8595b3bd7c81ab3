//! Reads a `sparkPlanInfo` tree straight into flat lists. AQE replaces most plans, so one must be cheap to drop.

use std::fmt;
use std::ops::Range;

use longpole_model::MetricUnit;
use longpole_model::describe::split_arguments;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::value::{Count, Pairs, Str};
use crate::MAX_PLAN_DEPTH;

pub(crate) const TOO_DEEP: &str = "the plan is too deep";

/// An error in a string costs serde_json a pass over the line for each level that it unwinds. From this depth on, a
/// plan is read as a stream, which is slower but knows its position.
const STREAMED_DEPTH: usize = 100;

/// The scan details that rules read.
const METADATA: [&str; 6] = ["Location", "Format", "PartitionFilters", "PushedFilters", "DataFilters", "ReadSchema"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct WirePlan {
    /// In pre-order.
    pub nodes: Vec<Node>,
    pub metrics: Vec<NodeMetric>,
    pub metadata: Vec<(&'static str, Span)>,
    strings: String,
    too_deep: bool,
}

/// A range of one of the plan's lists, or of its strings.
pub(crate) type Span = Range<u32>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Node {
    pub name: Span,
    pub text: Span,
    pub metrics: Span,
    pub metadata: Span,
    pub parent: Option<u32>,
    pub end: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeMetric {
    pub name: Span,
    pub accumulator: u64,
    pub unit: MetricUnit,
}

pub(crate) fn indexes(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

impl WirePlan {
    pub(crate) fn string(&self, span: &Span) -> &str {
        &self.strings[indexes(span)]
    }

    /// Spark cuts an operator's lists at 25 items.
    pub(crate) fn is_cut(&self) -> bool {
        self.strings.contains(" more field")
    }

    /// A command that writes through another query has only its name here. This adds its target, path and mode from
    /// the plan's long form, and none of its other options.
    pub(crate) fn complete_command(&mut self, described: impl FnOnce() -> String) {
        let Some(root) = self.nodes.first().filter(|root| self.string(&root.name) == self.string(&root.text)) else {
            return;
        };
        let writes = |name: &&str| name.starts_with("Save") || name.ends_with("AsSelectCommand");
        let Some(name) = self.string(&root.name).strip_prefix("Execute ").filter(writes) else { return };
        let described = described();
        let Some((_, after)) = described.split_once(&format!(") {name}\nArguments: ")) else { return };
        let arguments = split_arguments(after.lines().next().unwrap_or_default());
        let options =
            arguments.iter().filter_map(|it| it.strip_prefix('[')?.strip_suffix(']')).flat_map(split_arguments);
        let modes =
            arguments.iter().copied().filter(|it| ["Append", "Overwrite", "ErrorIfExists", "Ignore"].contains(it));
        let kept: Vec<_> = arguments
            .first()
            .copied()
            .into_iter()
            .chain(options.filter(|it| it.starts_with("path=")))
            .chain(modes)
            .collect();
        self.nodes[0].text = self.keep(&format!("Execute {name} {}", kept.join(", ")));
    }

    fn keep(&mut self, text: &str) -> Span {
        let start = self.strings.len() as u32;
        self.strings.push_str(text);
        start..self.strings.len() as u32
    }

    fn keep_metrics(&mut self, metrics: Vec<WireMetric<'_>>) -> Span {
        let start = self.metrics.len() as u32;
        for metric in metrics {
            let unit = match &*metric.metric_type {
                "size" => MetricUnit::Bytes,
                "timing" => MetricUnit::Milliseconds,
                "nsTiming" => MetricUnit::Nanoseconds,
                "sum" => MetricUnit::Count,
                _ if metric.metric_type.starts_with("v2Custom") => MetricUnit::Count,
                // Averages and maxima mean nothing once summed.
                _ => continue,
            };
            let name = self.keep(metric.name.trim_end_matches(" total (min, med, max)"));
            self.metrics.push(NodeMetric { name, accumulator: metric.accumulator_id.0, unit });
        }
        start..self.metrics.len() as u32
    }

    fn keep_metadata(&mut self, pairs: &Pairs<'_>) -> Span {
        let start = self.metadata.len() as u32;
        for key in METADATA {
            if let Some(value) = pairs.get(key) {
                let value = self.keep(value);
                self.metadata.push((key, value));
            }
        }
        start..self.metadata.len() as u32
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireMetric<'a> {
    #[serde(borrow)]
    name: Str<'a>,
    accumulator_id: Count,
    #[serde(borrow)]
    metric_type: Str<'a>,
}

impl<'de> Deserialize<'de> for WirePlan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut plan = Self::default();
        NodeReader { plan: &mut plan, parent: None, depth: 1 }.deserialize(deserializer)?;
        if plan.too_deep { Err(D::Error::custom(TOO_DEEP)) } else { Ok(plan) }
    }
}

struct NodeReader<'p> {
    plan: &'p mut WirePlan,
    parent: Option<u32>,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for NodeReader<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.depth > MAX_PLAN_DEPTH {
            self.plan.too_deep = true;
            return IgnoredAny::deserialize(deserializer).map(drop);
        }
        if self.depth == STREAMED_DEPTH {
            let mut stream =
                serde_json::Deserializer::from_reader(<&RawValue>::deserialize(deserializer)?.get().as_bytes());
            stream.disable_recursion_limit();
            return stream.deserialize_map(self).map_err(D::Error::custom);
        }
        stacker::maybe_grow(128 << 10, 2 << 20, || deserializer.deserialize_map(self))
    }
}

impl<'de> Visitor<'de> for NodeReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plan node")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let plan = self.plan;
        let at = plan.nodes.len();
        plan.nodes.push(Node::default());
        let mut node = Node { parent: self.parent, ..Node::default() };
        while let Some(field) = fields.next_key::<Str<'de>>()? {
            match &*field {
                "nodeName" => node.name = plan.keep(fields.next_value::<Str<'de>>()?.trim()),
                "simpleString" => node.text = plan.keep(&fields.next_value::<Option<Str<'de>>>()?.unwrap_or_default()),
                "metrics" => node.metrics = plan.keep_metrics(fields.next_value()?),
                "metadata" => node.metadata = plan.keep_metadata(&fields.next_value()?),
                "children" => {
                    fields.next_value_seed(Children(NodeReader {
                        plan,
                        parent: Some(at as u32),
                        depth: self.depth + 1,
                    }))?;
                }
                _ => fields.next_value().map(|IgnoredAny| ())?,
            }
        }
        plan.nodes[at] = Node { end: plan.nodes.len() as u32, ..node };
        Ok(())
    }
}

struct Children<'p>(NodeReader<'p>);

impl<'de> DeserializeSeed<'de> for Children<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Children<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of plan nodes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut children: A) -> Result<(), A::Error> {
        let NodeReader { plan, parent, depth } = self.0;
        while children.next_element_seed(NodeReader { plan, parent, depth })?.is_some() {}
        Ok(())
    }
}

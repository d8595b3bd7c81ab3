//! Turns the text of `EXPLAIN FORMATTED`, which is all that every Spark's API gives of a plan, into a logged plan.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::plan_metrics::{self, Reading};
use super::wire;

/// Deeper plans are left out, since a JSON tree is built and dropped by recursion.
const MAX_DEPTH: usize = 300;

pub(super) struct Node<'a> {
    /// Where its name starts in the drawn tree.
    column: usize,
    /// As drawn, with a join's type after the name.
    title: &'a str,
    pub name: &'a str,
    codegen: Option<&'a str>,
    fields: Vec<(&'a str, &'a str)>,
    /// What AQE measured of a finished shuffle.
    pub statistics: Option<&'a str>,
    pub readings: Vec<Reading>,
}

/// The plan, and the values of its metrics by accumulator id.
pub(super) fn as_logged(query: &wire::Query) -> Option<Value> {
    let mut nodes = parse(query.plan_description.as_deref()?);
    if nodes.is_empty() || nodes.iter().any(|node| node.column > 3 * MAX_DEPTH) {
        return None;
    }
    plan_metrics::attach(&mut nodes, &query.nodes);
    let mut values = Vec::new();
    let plan = subtree(&mut nodes.iter().peekable(), None, query.id << 24, &mut values)?;
    Some(json!({"plan": plan, "values": values}))
}

fn parse(description: &str) -> Vec<Node<'_>> {
    let (tree, details) = description.split_once("\n\n").unwrap_or((description, ""));
    let details: FxHashMap<&str, &str> =
        details.split("\n\n").filter_map(|block| block.trim_start().strip_prefix('(')?.split_once(") ")).collect();
    let (mut nodes, mut skipped_from) = (Vec::new(), None);
    for line in tree.lines().skip(1) {
        let drawn = line.trim_start_matches([' ', ':', '+', '-']);
        let column = line.len() - drawn.len();
        skipped_from = skipped_from.filter(|&from| column >= from);
        if drawn.starts_with("== Initial Plan") {
            skipped_from = skipped_from.or(Some(column));
        }
        let (drawn, statistics) = drawn.split_once(", Statistics(").map_or((drawn, None), |(a, b)| (a, Some(b)));
        let named = drawn.trim_start_matches("* ").strip_suffix(')').and_then(|drawn| drawn.rsplit_once(" ("));
        let Some((title, id)) = named.filter(|_| skipped_from.is_none()) else { continue };
        let mut lines = details.get(id).unwrap_or(&title).lines();
        let heading = lines.next().unwrap_or(title);
        let (name, remark) = heading.split_once(" [").unwrap_or((heading, ""));
        // A logged plan has the cached plan directly below its scan.
        if name != "InMemoryRelation" {
            let codegen = remark.strip_prefix("codegen id : ").and_then(|id| id.strip_suffix(']'));
            let fields = lines.filter_map(|line| line.split_once(": "));
            let fields = fields.map(|(key, value)| (key.split(" [").next().unwrap_or(key).trim(), value)).collect();
            nodes.push(Node { column, title, name: name.trim(), codegen, fields, statistics, readings: Vec::new() });
        }
    }
    nodes
}

fn subtree<'a>(
    nodes: &mut std::iter::Peekable<std::slice::Iter<'a, Node<'a>>>,
    codegen_above: Option<&str>,
    first_id: u64,
    values: &mut Vec<(u64, u64)>,
) -> Option<Value> {
    let node = nodes.next()?;
    let metrics = node.readings.iter().map(|reading| {
        let id = first_id + values.len() as u64;
        values.push((id, reading.value));
        json!({"name": reading.name, "accumulatorId": id, "metricType": reading.kind})
    });
    let metrics: Vec<_> = metrics.collect();
    let mut children = Vec::new();
    while nodes.peek().is_some_and(|next| next.column > node.column) {
        children.push(subtree(nodes, node.codegen, first_id, values)?);
    }
    let metadata: serde_json::Map<_, _> = node.metadata().map(|(key, value)| (key.to_owned(), value.into())).collect();
    let mut own = json!({"nodeName": node.name, "simpleString": node.text(), "metrics": metrics, "metadata": metadata});
    own["children"] = children.into();
    let Some(id) = node.codegen.filter(|_| node.codegen != codegen_above) else { return Some(own) };
    let name = format!("WholeStageCodegen ({id})");
    let mut wrapper = json!({"nodeName": name, "simpleString": name});
    wrapper["children"] = vec![own].into();
    Some(wrapper)
}

impl Node<'_> {
    fn field(&self, key: &str) -> Option<&str> {
        self.fields.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, String)> {
        let format = self.name.strip_prefix("Scan ").and_then(|rest| rest.split(' ').next());
        let format = format.filter(|_| self.field("Location").is_some()).map(|format| ("Format", format));
        self.fields.iter().copied().chain(format).map(|(key, value)| (key, value.to_owned()))
    }

    /// The one-line form that an event log has.
    fn text(&self) -> String {
        let (name, field) = (self.name, |key| self.field(key).unwrap_or("[]"));
        let condition = self.field("Join condition").filter(|&condition| condition != "None");
        let after_name = self.title.strip_prefix(name).unwrap_or_default().split_whitespace();
        if self.field("Join condition").is_some() {
            let keys = ["Left keys", "Right keys"].into_iter().filter_map(|key| self.field(key));
            format!("{name} {}", keys.chain(after_name).chain(condition).collect::<Vec<_>>().join(", "))
        } else if self.field("Functions").is_some() || self.field("Keys").is_some() {
            format!("{name}(keys={}, functions={})", field("Keys"), field("Functions"))
        } else {
            let arguments = ["Condition", "Arguments", "Output"].into_iter().find_map(|key| self.field(key));
            format!("{name} {}", arguments.unwrap_or_default()).trim_end().to_owned()
        }
    }
}

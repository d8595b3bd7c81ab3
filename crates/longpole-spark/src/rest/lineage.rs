//! What each RDD is, and what it was made from. The API gives only their ids, so this reads the graph in a job's page.

use html_escape::decode_html_entities;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::wire;

/// These run only some partitions of their RDD.
const PARTIAL_ACTIONS: [&str; 6] = ["take", "head", "first", "show", "isEmpty", "runJob"];

#[derive(Default)]
pub(super) struct Lineage(FxHashMap<u32, Rdd>);

#[derive(Default)]
struct Rdd {
    name: String,
    scope: Option<String>,
    call_site: Option<String>,
    cached: bool,
    parents: Vec<u32>,
}

impl Lineage {
    pub(super) fn knows(&self, stage: &wire::Stage) -> bool {
        stage.rdd_ids.iter().all(|id| self.0.contains_key(id))
    }

    pub(super) fn read(&mut self, page: &str) {
        let blocks = |class: &str| -> Vec<&str> {
            let starts = page.split(&*format!("<div class=\"{class}\">")).skip(1).collect::<Vec<_>>();
            starts.into_iter().filter_map(|rest| Some(rest.split_once("</div>")?.0)).collect()
        };
        blocks("dot-file").into_iter().for_each(|dot| self.read_graph(&decode_html_entities(dot)));
        blocks("incoming-edge").into_iter().for_each(|edge| self.add_edge(edge, ","));
    }

    fn read_graph(&mut self, dot: &str) {
        // The outermost cluster is the stage, and the others are the operations that made the RDDs inside them.
        let mut clusters: Vec<Option<String>> = Vec::new();
        for line in dot.lines().map(|line| line.trim().trim_end_matches(';')) {
            let node = line.split_once(" [").and_then(|(id, rest)| Some((id.parse::<u32>().ok()?, label(rest)?)));
            if let Some((id, label)) = node {
                let (title, site) = label.rsplit_once("<br>").or(label.rsplit_once('\n')).unwrap_or((&label, ""));
                let (name, marks) = title.rsplit_once(&format!(" [{id}]")).unwrap_or((title, ""));
                let rdd = self.0.entry(id).or_default();
                (rdd.name, rdd.cached) = (decode_html_entities(name).into_owned(), marks.contains("[Cached]"));
                rdd.call_site = Some(decode_html_entities(site).into_owned());
                rdd.scope = clusters.iter().skip(1).next_back().cloned().flatten();
            } else if line.starts_with("subgraph ") {
                clusters.push(None);
            } else if line == "}" {
                clusters.pop();
            } else if let Some((cluster, name)) = clusters.last_mut().zip(label(line)) {
                *cluster = Some(name);
            } else {
                self.add_edge(line, "->");
            }
        }
    }

    fn add_edge(&mut self, edge: &str, arrow: &str) {
        let ids = edge.split_once(arrow).and_then(|(from, to)| from.trim().parse().ok().zip(to.trim().parse().ok()));
        let Some((from, to)) = ids else { return };
        if let Some(rdd) = self.0.get_mut(&to).filter(|rdd| !rdd.parents.contains(&from)) {
            rdd.parents.push(from);
        }
    }

    /// The RDDs of other stages that this one reads through a shuffle.
    pub(super) fn inputs(&self, stage: &wire::Stage) -> Vec<u32> {
        let parents = stage.rdd_ids.iter().filter_map(|id| self.0.get(id)).flat_map(|rdd| &rdd.parents);
        parents.copied().filter(|parent| !stage.rdd_ids.contains(parent)).collect()
    }

    /// In an event log's form.
    pub(super) fn rdds(&self, stage: &wire::Stage) -> Vec<Value> {
        let is_partial = stage.attempt_id > 0 || PARTIAL_ACTIONS.iter().any(|action| stage.name.starts_with(action));
        let unknown = Rdd::default();
        let describe = |id: &u32| {
            let rdd = self.0.get(id).unwrap_or(&unknown);
            json!({
                "RDD ID": id,
                "Name": rdd.name,
                "Scope": rdd.scope.as_ref().map(|name| json!({"name": name}).to_string()),
                "Callsite": rdd.call_site,
                "Parent IDs": rdd.parents,
                "Storage Level": {"Use Memory": rdd.cached, "Use Disk": rdd.cached},
                "Number of Partitions": stage.num_tasks.saturating_add(is_partial.into()),
            })
        };
        stage.rdd_ids.iter().map(describe).collect()
    }
}

/// Java's escapes are JSON's.
fn label(attributes: &str) -> Option<String> {
    let quoted = &attributes[attributes.find("label=\"")? + "label=".len()..];
    serde_json::Deserializer::from_str(quoted).into_iter().next()?.ok()
}

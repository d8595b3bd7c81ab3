//! A plan's metrics, which the API gives only as the text that the UI shows.

use longpole_model::units::parse_any_size;

use super::plan::Node;
use super::wire;

pub(super) struct Reading {
    pub name: String,
    /// As an event log names it.
    pub kind: &'static str,
    pub value: u64,
}

pub(super) fn attach(nodes: &mut [Node<'_>], listed: &[wire::Node]) {
    let mut listed: Vec<_> = listed.iter().filter(|node| !node.node_name.starts_with("WholeStageCodegen")).collect();
    listed.sort_by_key(|node| node.node_id);
    let is_listed = |node: &&mut Node<'_>| !node.name.ends_with("QueryStage") && node.name != "ReusedExchange";
    let drawn: Vec<_> = nodes.iter_mut().filter(is_listed).collect();
    // The two lists share no ids, and only the order ties them. With a subquery they differ, and nothing is guessed.
    if drawn.iter().map(|node| node.name).eq(listed.iter().map(|node| node.node_name.trim())) {
        for (node, listed) in drawn.into_iter().zip(listed) {
            node.readings = listed.metrics.iter().filter_map(|metric| reading(&metric.name, &metric.value)).collect();
        }
    }
    // While a query runs it has no metrics, but AQE has measured its finished shuffles.
    for at in 1..nodes.len() {
        if let Some(statistics) = nodes[at - 1].statistics.filter(|_| nodes[at].readings.is_empty()) {
            let value = |key: &str| statistics.split_once(key)?.1.split([',', ')']).next();
            let size = value("sizeInBytes=").and_then(|size| reading("data size", size));
            let rows = value("rowCount=").and_then(|rows| reading("shuffle records written", rows));
            nodes[at].readings = size.into_iter().chain(rows).collect();
        }
    }
}

/// Such as `1,000`, `9.2 KiB`, or `total (min, med, max …)` over `1.0 s (511 ms, …)`.
fn reading(name: &str, shown: &str) -> Option<Reading> {
    let total = shown.lines().next_back()?.split(" (").next()?.replace(',', "");
    let (number, unit) = total.split_once(' ').unwrap_or((&total, ""));
    let (kind, scale) = match unit {
        "" => ("sum", 1),
        "ms" => ("timing", 1),
        "s" => ("timing", 1000),
        "m" => ("timing", 60_000),
        "h" => ("timing", 3_600_000),
        size => ("size", parse_any_size(&format!("1{}", size.replace('i', "")), 1)?),
    };
    Some(Reading { name: name.to_owned(), kind, value: (number.parse::<f64>().ok()? * scale as f64) as u64 })
}

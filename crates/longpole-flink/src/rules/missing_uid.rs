use super::prelude::*;
use crate::job::Exchange;
use crate::uids;

pub const RULE: Rule = Rule {
    name: "flink-missing-uid",
    explanation: Explanation {
        finds: "State that no uid() protects",
        detects: "A source, a keyed operator or an unchained one that has state in the last checkpoint, and whose id is the \
            hash that Flink derives from its position in the graph. Flink never returns a uid, so that hash is \
            recomputed. SQL jobs, which cannot call uid(), are left out.",
        remedies: "Give each operator a uid(), and for one restore also its old id with setUidHash().",
        wrong_when: "A match is proof, but a miss is not: an operator inside a chain, or after a chained one that has a uid, \
            cannot be checked.",
    },
    check,
};

fn check(cx: &Context<'_>) -> Vec<Found> {
    let sample = cx.sample;
    let is_judged = !sample.is_sql() && sample.duration_ms >= crate::job::MIN_AGE_MS;
    let Some(settings) = sample.checkpointing.as_ref().filter(|_| is_judged) else { return Vec::new() };
    // The id is that of a chain's first operator, so the state must be that operator's too.
    let head_has_state = |&at: &usize| {
        let vertex = cx.vertex(at);
        let is_the_head = vertex.is_source() || vertex.reads_by(Exchange::Hash) || vertex.chain.len() == 1;
        is_the_head && settings.state_of(at) > Some(0)
    };
    let mut exposed: Vec<_> = (0..sample.vertices.len()).filter(head_has_state).collect();
    if !exposed.is_empty() {
        let positional = uids::positional(sample);
        exposed.retain(|&at| positional[at]);
    }
    if exposed.is_empty() {
        return Vec::new();
    }
    exposed.sort_by_key(|&at| std::cmp::Reverse(settings.state_of(at)));
    let size: u64 = exposed.iter().filter_map(|&at| settings.state_of(at)).fold(0, u64::saturating_add);
    let summary = format!(
        "No uid() protects the state of {} ({}). A change to the graph, or to what is chained, changes the generated \
         ids, and a savepoint then no longer restores.",
        cx.names(&exposed),
        bytes(size)
    );
    let line = |&at: &usize| {
        let head = crate::advice::commented(cx.vertex(at).name.split(" -> ").next().unwrap_or_default());
        format!(".uid(\"operator-{at}\").setUidHash(\"{}\")  // {head}", cx.vertex(at).id)
    };
    let fix = Fix::code("Give every operator that has state a uid() that you will keep.")
        .snippet(exposed.iter().map(line).collect::<Vec<_>>().join("\n"))
        .breaks_state(
            "Adding uid() alone changes the id and loses the state. Add setUidHash() with the old id as shown, start from \
             the savepoint, take a new one, and then remove setUidHash(). The ids of later operators change too: for a \
             chained one with state, the refused restore names its old id.",
        );
    let evidence = vec![
        ("state_bytes", Quantity::Bytes(size)),
        ("generated_ids", Quantity::Words(exposed.iter().map(|&at| cx.vertex(at).id.clone()).collect())),
    ];
    vec![Found::new(Finding { evidence, fixes: vec![fix], ..cx.finding(Severity::Info, &exposed, summary) }, None)]
}

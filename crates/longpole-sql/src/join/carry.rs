//! Puts a union of joins where one join was, so that the rest of the select still finds its columns.
//!
//! A union has one name where the join had one for each table. If nothing uses those names, `*` carries everything.
//! If single columns do, the branches list them and their uses get the union's name. If a `*` is in the way, each
//! branch is a copy of the whole select.

use crate::edit::{Edit, edited};
use crate::functions::is_aggregate;
use crate::site::{MARK, Site};
use crate::syntax::{Hazard, Reference, Span};
use crate::union::{self, Operand};

/// One variant of the join.
#[derive(Default)]
pub(super) struct Branch {
    pub label: &'static str,
    pub edits: Vec<Edit>,
    pub filter: Option<String>,
    /// The relations to broadcast.
    pub broadcast: Vec<usize>,
}

/// The branches take the place of everything in `FROM` up to the end of the join at `last`.
pub(super) fn union(site: Site<'_>, last: usize, branches: &[Branch]) -> Result<Vec<Edit>, String> {
    let joined = site.select.from.to(site.select.joins[last].span);
    site.scope.script.repeatable(joined)?;
    if let Some(call) = site.own_calls().iter().find(|call| call.name.starts_with("input_file_")) {
        return Err(format!("{}() cannot be read through a union", call.name));
    }
    let rest: Vec<_> = site.references(site.select.span).iter().filter(|it| !joined.holds(it.span)).collect();
    let (qualified, others): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| site.qualifier(it).is_some_and(|it| it.0 <= last + 1));
    if qualified.iter().any(|it| it.star) || !qualified.is_empty() && !site.bare_stars().is_empty() {
        return whole_selects(site, branches);
    }
    let name = site.fresh("joined");
    let (items, mut edits) = match qualified.is_empty() {
        true => ("*".to_owned(), Vec::new()),
        false => listed(site, &name, &qualified, unqualified(site, last, &others))?,
    };
    let operands = branches.iter().map(|branch| operand(site, branch, &items, joined, None));
    edits.push(Edit::replace(joined, format!("{} {name}", union::bracketed(site, joined, operands))));
    Ok(edits)
}

fn operand(site: Site<'_>, branch: &Branch, items: &str, from: Span, filter: Option<String>) -> Operand {
    let within = site.select.relations.iter().enumerate().filter(|(at, it)| from.holds(it.span) && !branch.broadcast.contains(at));
    // A hint does not reach into a subquery, so the user's own are repeated there.
    let kept = within.flat_map(|(at, relation)| {
        let hints = site.select.hints.iter().filter(move |hint| hint.is_for_joins() && hint.names(relation));
        hints.map(move |hint| format!("{}({})", hint.name.to_uppercase(), site.name(at)))
    });
    Operand {
        label: branch.label,
        hints: branch.broadcast.iter().map(|&at| format!("BROADCAST({})", site.name(at))).chain(kept).collect(),
        items: items.to_owned(),
        from: edited(site.scope.script.text, from, &branch.edits),
        filters: filter.into_iter().chain(branch.filter.clone()).collect(),
    }
}

fn whole_selects(site: Site<'_>, branches: &[Branch]) -> Result<Vec<Edit>, String> {
    let (select, script) = (site.select, site.scope.script);
    let has_star_item = select.items.iter().any(|item| site.scope.reference(&item.expr).is_some_and(|it| it.star));
    let row_by_row = has_star_item
        && select.groups.is_none()
        && !select.further_clauses
        && !select.correlated
        && site.own_calls().iter().all(|call| call.window.is_none())
        && select.joins[1..].iter().all(|join| !join.kind.preserves(false));
    if !row_by_row {
        return Err("a `*` needs the tables' own names, and the select cannot be run in two parts".into());
    }
    script.repeatable(select.from)?;
    let reach = script.reach(union::body(site));
    if script.hazards.iter().any(|&(at, hazard)| hazard != Hazard::Unread && reach.iter().any(|it| it.holds(at))) {
        script.repeatable(union::body(site))?;
    }
    let items = site.text(union::items(site));
    let operands = branches.iter().map(|branch| operand(site, branch, items, select.from, union::own_filter(site)));
    union::of_selects(site, operands.collect())
}

/// The names without a table that the rest of the select uses.
struct Unqualified<'a> {
    /// Those that can only be columns of the joined tables.
    columns: Vec<&'a Reference>,
    /// Those that may be, or may be something else, such as an alias.
    doubtful: Vec<String>,
}

fn unqualified<'a>(site: Site<'a>, last: usize, references: &[&'a Reference]) -> Unqualified<'a> {
    let (select, later) = (site.select, &site.select.joins[last + 1..]);
    let is_output = |name: &str| select.items.iter().any(|it| site.scope.output_name(it).is_some_and(|it| it.key == name));
    let alone = later.is_empty() && select.views.is_empty() && !select.correlated;
    let aggregates: Vec<_> = site.own_calls().into_iter().filter(|call| is_aggregate(&call.name)).collect();
    let mut found = Unqualified { columns: Vec::new(), doubtful: Vec::new() };
    for &reference in references.iter().filter(|it| !it.star && site.qualifier(it).is_none()) {
        let (name, span) = (&reference.path[0].key, reference.span);
        let is_key_of = |keys: &[crate::syntax::Expr]| reference.path.len() == 1 && keys.iter().any(|key| key.span == span);
        let grouping = select.groups.as_deref().unwrap_or_default();
        let of_a_view = reference.path.len() > 1 && select.views.iter().any(|view| view.key == *name);
        let inside = site.nested_at(span).collect::<Vec<_>>();
        let is_local = |inner: &&crate::syntax::Select| !inner.correlated || crate::scope::qualifier(inner, reference).is_some();
        let sorts_output = is_key_of(&select.tail.order) && is_output(name);
        let means_all = name == "all" && (is_key_of(grouping) || is_key_of(&select.tail.order));
        if of_a_view || inside.iter().any(is_local) || sorts_output || means_all {
            continue;
        }
        let is_alias = |before: usize| {
            select.items.iter().any(|item| item.span.end <= before && item.alias.as_ref().is_some_and(|it| it.key == *name))
        };
        let in_filter = select.filter.as_ref().is_some_and(|filter| filter.span.holds(span));
        let reads_input = union::items(site).holds(span)
            || grouping.iter().any(|key| key.span.holds(span))
            || aggregates.iter().any(|call| call.span.holds(span)) && !is_output(name);
        let held = site.scope.holder(select, name, usize::MAX).is_some_and(|relation| relation <= last + 1);
        let certain = inside.is_empty()
            && name != "grouping__id"
            && (held && (in_filter || reads_input) || alone && (in_filter || reads_input && !is_alias(span.start)));
        if certain { found.columns.push(reference) } else { found.doubtful.push(name.clone()) }
    }
    let hinted = select.hints.iter().filter(|hint| !hint.is_for_joins()).flat_map(|hint| &hint.arguments);
    let used = later.iter().flat_map(|join| &join.using);
    found.doubtful.extend(hinted.filter(|it| !is_output(&it.key)).chain(used).map(|name| name.key.clone()));
    found.doubtful.retain(|name| found.columns.iter().all(|column| column.path[0].key != *name));
    found.doubtful.extend(later.iter().filter(|join| join.natural).map(|_| String::new()));
    found
}

/// One column of the union.
struct Carried {
    relation: Option<usize>,
    key: String,
    item: String,
    /// Its name in the union, if that is not its own.
    renamed: Option<String>,
}

/// The branches' items, and the edits that point the qualified references at them.
fn listed(site: Site<'_>, union: &str, qualified: &[&Reference], plain: Unqualified<'_>) -> Result<(String, Vec<Edit>), String> {
    let (select, starred) = (site.select, !plain.doubtful.is_empty());
    let is_shared = |name: &str| select.joins.iter().any(|join| join.natural || join.using.iter().any(|it| it.key == name));
    let mut carried: Vec<Carried> = Vec::new();
    for reference in plain.columns.iter().filter(|_| !starred) {
        let name = &reference.path[0];
        if carried.iter().all(|known| known.key != name.key) {
            let relation = site.scope.holder(select, &name.key, usize::MAX);
            carried.push(Carried { relation, key: name.key.clone(), item: site.text(name.span).into(), renamed: None });
        }
    }
    let mut edits = Vec::new();
    for reference in qualified {
        let (relation, column) = (site.qualifier(reference).map(|(relation, _)| relation), &reference.path[1]);
        let head = reference.span.to(column.span);
        let unsure = carried.iter().any(|known| known.key == column.key && known.relation.is_none());
        let also_plain = plain.doubtful.contains(&column.key) || plain.columns.iter().any(|it| it.path[0].key == column.key);
        if starred && also_plain || unsure && is_shared(&column.key) {
            return Err(format!("{} is written both with and without its table", site.text(column.span)));
        }
        let is_it = |known: &Carried| known.key == column.key && known.relation.is_none_or(|it| Some(it) == relation);
        let at = carried.iter().position(is_it).unwrap_or_else(|| {
            let taken = starred || carried.iter().any(|known| known.key == column.key);
            let renamed = taken.then(|| format!("{MARK}_{}_{}", word(&column.key), carried.len() + 1));
            let item = site.text(head).to_owned() + &renamed.as_ref().map(|it| format!(" AS {it}")).unwrap_or_default();
            carried.push(Carried { relation, key: column.key.clone(), item, renamed });
            carried.len() - 1
        });
        carried[at].relation = relation;
        let name = carried[at].renamed.as_deref().unwrap_or(site.text(column.span));
        edits.push(Edit::replace(head, format!("{union}.{name}")));
        // Spark names an item after the columns in it.
        let unnamed = select.items.iter().find(|item| item.alias.is_none() && item.span.holds(reference.span));
        match unnamed.filter(|_| carried[at].renamed.is_some()) {
            Some(item) if item.span != reference.span => {
                return Err(format!("the name of `{}` would change; give it an alias", site.text(item.span)));
            }
            Some(item) if reference.path.len() == 2 => edits.push(Edit::insert(item.span.end, format!(" AS {}", site.text(column.span)))),
            _ => {}
        }
    }
    let items = starred.then(|| "*".to_owned()).into_iter().chain(carried.into_iter().map(|column| column.item));
    Ok((items.collect::<Vec<_>>().join(", "), edits))
}

/// As much of a name as needs no backticks.
fn word(name: &str) -> String {
    name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect()
}

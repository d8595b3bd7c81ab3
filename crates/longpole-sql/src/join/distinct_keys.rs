//! A semi or anti join only asks whether a key occurs on its right, so one row of each key there is enough.

use longpole_model::rewrite::Remedy;

use super::hot_join::HotJoin;
use crate::edit::Edit;
use crate::heat::all;
use crate::site::{Decision, Site};
use crate::syntax::{Expr, Reference, Shape};

fn reason(key: &str) -> String {
    format!("Only whether a {key} occurs matters here, so its copies are dropped before the shuffle.")
}

pub(super) fn of_join(join: &HotJoin<'_>) -> Result<Decision, String> {
    let (site, relation) = (join.site, join.heat.relation);
    site.may_wrap()?;
    let own = join.own_conditions()?;
    let filter = all(own.iter().map(|&span| format!("({})", site.text(span))));
    let filter = if own.is_empty() { filter } else { format!(" WHERE {filter}") };
    let keys = join.heat.spelled().join(", ");
    let query = format!("SELECT {keys} FROM {}{filter} GROUP BY {keys}", site.source(relation));
    let edits = own.iter().map(|&span| Edit::replace(span, "true")).chain([site.substitute(relation, &query)]);
    Ok(Decision::change(join.join().span, Remedy::DistinctKeys, reason(&join.heat.label()), edits.collect()))
}

/// For `WHERE x IN (SELECT key FROM …)`, which Spark runs as a semi join.
pub(crate) fn decide(site: Site<'_>, hot: usize) -> Vec<Decision> {
    let (scope, script) = (site.scope, site.scope.script);
    let deduplicate = |part: &Expr| {
        let Shape::InQuery(query) = part.shape else { return None };
        let [id] = script.queries[query].branches[..] else { return None };
        let inner = Site { id, select: &script.selects[id], ..site };
        let (select, [item]) = (inner.select, &inner.select.items[..]) else { return None };
        let key = scope.column(select, &item.expr)?;
        let is_hot = scope.lineage(inner.relation(key.relation), &key.column.key).hot.iter().any(|it| it.0 == hot);
        if !is_hot || select.distinct || select.groups.is_some() || select.tail.span.is_some() {
            return None;
        }
        let label = format!("{}.{}", inner.label(key.relation), inner.text(key.column.span));
        let is_local = |it: &Reference| inner.references(it.span).iter().all(|it| scope.bind(select, it, usize::MAX).is_some());
        if inner.is_plain().is_err() || !inner.references(select.span).iter().all(is_local) {
            let why = "it may read columns from outside; qualify its own, or give --schema";
            return Some(Decision::keep(select.keyword, format!("The subquery for {label} is left alone: {why}.")));
        }
        let all_rows = inner.text(select.keyword.to(item.span)).to_lowercase().split_whitespace().any(|word| word == "all");
        let edits = vec![Edit::insert(item.span.start, "DISTINCT ")];
        (!all_rows).then(|| Decision::change(select.keyword, Remedy::DistinctKeys, reason(&label), edits))
    };
    site.select.filter.iter().flat_map(Expr::conjuncts).filter_map(deduplicate).collect()
}

//! A semi or anti join only asks whether a key occurs on its right, so one row of each key there is enough.

use longpole_model::rewrite::Remedy;

use super::hot_join::HotJoin;
use crate::edit::Edit;
use crate::heat::{Heat, all};
use crate::site::Decision;
use crate::syntax::Span;

pub(super) fn reason(key: &str) -> String {
    format!("All that matters here is whether a value of {key} occurs, so its copies are dropped before the shuffle.")
}

pub(super) fn of_join(join: &HotJoin<'_>) -> Result<Decision, String> {
    join.site.may_wrap()?;
    let edits = edits(&join.heat, &join.own_conditions()?);
    Ok(Decision::change(join.join().span, Remedy::DistinctKeys, reason(&join.heat.label()), edits))
}

/// Cuts the relation to its keys. The conditions on its other columns move inside with it.
pub(super) fn edits(heat: &Heat<'_>, conditions: &[Span]) -> Vec<Edit> {
    let (site, keys) = (heat.site, heat.spelled().join(", "));
    let filter = all(conditions.iter().map(|&span| format!("({})", site.text(span))));
    let filter = if conditions.is_empty() { filter } else { format!(" WHERE {filter}") };
    let query = format!("SELECT {keys} FROM {}{filter} GROUP BY {keys}", site.source(heat.relation));
    conditions.iter().map(|&span| Edit::replace(span, "true")).chain([site.substitute(heat.relation, &query)]).collect()
}

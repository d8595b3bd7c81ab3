//! Joins on a hot key: which remedy is the cheapest that applies.

mod apart;
pub(crate) mod broadcast;
mod carry;
mod columns;
mod distinct_keys;
mod hot_join;
mod salt;
pub(crate) mod subquery;

use longpole_model::rewrite::Remedy;

use crate::HotKeys;
use crate::site::{Decision, Site};
use hot_join::HotJoin;

const SPREAD_NULLS: &str = "spark.sql.shuffle.spreadNullJoinKeys.enabled";

/// `hot` is an index into the hot keys.
pub(crate) fn decide(site: Site<'_>, hot: usize) -> Vec<Decision> {
    let keys = &site.scope.facts.hot[hot];
    let is_hot = |relation: usize, name: &str| {
        let found = site.scope.lineage(site.relation(relation), name).hot;
        found.into_iter().find(|&(which, _)| which == hot).map(|(_, column)| column)
    };
    let joins: Vec<_> = (0..site.select.joins.len()).flat_map(|at| HotJoin::find(site, at, keys, &is_hot)).collect();
    let natural = site.select.joins.iter().enumerate().filter(|&(at, join)| {
        join.natural && (0..=at + 1).any(|relation| is_hot(relation, &keys.columns[0]).is_some())
    });
    let unseen =
        natural.map(|(_, join)| Decision::keep(join.span, "A NATURAL JOIN does not name its keys; write USING."));
    (0..joins.len()).filter_map(|first| choose(&joins[first..], keys)).chain(unseen).collect()
}

/// For the first of `joins`. The others may be taken along.
fn choose<'a>(joins: &[HotJoin<'a>], keys: &'a HotKeys) -> Option<Decision> {
    let join = &joins[0];
    let (site, span, key) = (join.site, join.join().span, join.heat.label());
    let keep = |reason: String| Some(Decision::keep(span, reason));
    if let Some(small) = broadcast::hinted_side(site, join.at) {
        let reason = format!("{} is broadcast, so the join does not shuffle on {key}.", site.label(small));
        return keep(reason).filter(|_| !site.is_ours);
    }
    let only_nulls = join.matching().values.is_empty();
    if only_nulls && !join.keeps_hot_rows() {
        return keep(format!("Spark drops the rows with a NULL {key} before this join, so it needs no rewrite."));
    }
    if only_nulls && site.scope.facts.setting_is(SPREAD_NULLS, "true") {
        return keep(format!("{SPREAD_NULLS} is on, so Spark spreads the rows with a NULL {key} itself."));
    }
    let refuse = |why: String| keep(format!("The join on {key} is left alone: {why}."));
    let partner = match join.known_partner() {
        Ok(partner) => partner,
        Err(why) => return refuse(why),
    };
    if !join.hot_is_left() && !join.join().kind.shows_right() {
        return distinct_keys::of_join(join).map_or_else(refuse, Some);
    }
    let apart = apart::rewrite(joins, keys).map(|edits| {
        let (hot, other) = (site.label(join.heat.relation), site.label(partner));
        if only_nulls {
            let reason = format!("A NULL {key} matches nothing, so those rows go around the join and are not shuffled.");
            return Decision::change(span, Remedy::NullKeys, reason, edits);
        }
        if join.keeps_other_rows() && join.at > 0 {
            let reason = format!("The rows with a hot {key} are joined apart and salted, since {other} is itself in a join.");
            return Decision::change(span, Remedy::HotKeysApart, reason, edits);
        }
        let reason = format!(
            "The rows with a hot {key} are joined apart, to a broadcast of only their matches in {other}. That reads \
             {hot} twice and never shuffles its hot rows, which a salt would. If all of {other} is small, --small is cheaper."
        );
        Decision::change(span, Remedy::HotKeysApart, reason, edits)
    });
    let why_not = match &apart {
        Ok(_) if site.is_ours && !only_nulls => "the query is split once already".into(),
        Ok(_) if !site.scope.script.is_costly(site.relation(join.heat.relation).span) => return apart.ok(),
        Ok(_) => format!("{} is costly to compute twice", site.label(join.heat.relation)),
        Err(why) => why.clone(),
    };
    let salted = salt::Salt::new(join, partner).and_then(|salt| Ok((salt.edits()?, salt.count)));
    match (salted, apart) {
        (Ok((edits, salts)), _) => {
            let reason = format!(
                "The rows with a hot {key} are spread over {salts} salts, and only their matches in {} are copied. \
                 They are not joined apart because {why_not}.",
                site.label(partner)
            );
            Some(Decision::change(span, Remedy::Salt, reason, edits))
        }
        (Err(_), Ok(apart)) => Some(apart),
        (Err(why), Err(_)) => {
            refuse(format!("its hot keys cannot be joined apart, since {why_not}; nor salted, since {why}"))
        }
    }
}

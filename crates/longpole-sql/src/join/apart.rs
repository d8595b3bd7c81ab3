//! Joins the hot keys apart from the rest, and unions the two.
//!
//! Both branches keep the join as it was written, and a condition and its opposite share the rows out between them. In
//! the hot branch the other side is cut to the rows that a hot key can match, which is few enough to broadcast.

use super::broadcast::may_fix_order;
use super::carry::{self, Branch};
use super::hot_join::HotJoin;
use super::salt::Salt;
use crate::HotKeys;
use crate::edit::Edit;
use crate::heat::{Heat, all};
use crate::site::{MARK, Site};
use crate::syntax::{Expr, JoinKind};
use crate::union::{COLD, HOT};

const NULLS: &str = "NULL keys, which match nothing";

/// The first of `joins`, and those after it that are on the same key.
pub(super) fn rewrite<'a>(joins: &[HotJoin<'a>], keys: &'a HotKeys) -> Result<Vec<Edit>, String> {
    let own = joins.iter().filter(|join| join.heat.relation == joins[0].heat.relation);
    let joins: Vec<_> = own.map(|join| if joins[0].hides_key() { join.renamed() } else { join.clone() }).collect();
    let (first, site) = (&joins[0], joins[0].site);
    site.may_wrap()?;
    if first.keeps_other_rows() {
        return carry::union(site, first.at, &outer_branches(first)?);
    }
    let mut subsets = vec![subset(first)?];
    let mut last = first.at;
    let later = site.select.joins.iter().enumerate().skip(first.at + 1);
    for (at, _) in later.take_while(|(_, join)| !join.kind.preserves(false)) {
        let same_key = |join: &&HotJoin<'_>| join.at == at && join.heat.spelled() == first.heat.spelled();
        let next = match joins.iter().find(same_key) {
            Some(join) => subset(join).ok(),
            None => subsets.iter().find_map(|earlier| chained(site, at, keys, earlier)),
        };
        if let Some(next) = next.filter(|_| !site.is_broadcast(at + 1) && may_fix_order(site, at).is_ok()) {
            subsets.push(next);
            last = at;
        }
    }
    let edits = site.naming(first.heat.relation).into_iter().collect();
    let cold = Branch { label: COLD, edits, filter: Some(first.heat.cold_test()), ..Branch::default() };
    carry::union(site, last, &[cold, hot_branch(&first.heat, &subsets)])
}

/// The rows of a relation that the hot rows can match.
struct Subset {
    relation: usize,
    query: String,
    /// The column that they match by, if it is one.
    column: Option<(String, String)>,
    is_empty: bool,
}

fn subset(join: &HotJoin<'_>) -> Result<Subset, String> {
    let (site, partner) = (join.site, join.known_partner()?);
    let is_empty = join.matching().values.is_empty();
    if partner != join.at + 1 && join.at > 0 {
        return Err("the other side is itself a join, which no hint can name".into());
    }
    if !is_empty && join.has_other_keys {
        return Err(format!("the join has further keys, so {} may have many rows to broadcast", site.label(partner)));
    }
    let only_keys = join.join().on.iter().flat_map(Expr::conjuncts).count() <= join.keys.len();
    let distinct =
        !join.join().kind.shows_right() && only_keys && join.keys.iter().all(|key| key.other_column.is_some());
    if !is_empty && !distinct && is_hot_too(join, partner) {
        return Err(format!("the key is hot in {} too, which rules out a broadcast", site.label(partner)));
    }
    may_fix_order(site, join.at)?;
    // A semi join needs one row of each key, however many there are.
    let keys: Vec<_> = join.keys.iter().map(|key| key.other.as_str()).collect();
    let items = if distinct && !join.has_other_keys { format!("DISTINCT {}", keys.join(", ")) } else { "*".into() };
    let tests = join.partner_conditions(partner).into_iter().filter(|_| !is_empty).chain([join.partner_test(partner)?]);
    let query = format!("SELECT {items} FROM {} WHERE {}", site.source(partner), all(tests));
    let column = match &join.keys[..] {
        [only] => only.other_column.clone().map(|name| (name, only.other.clone())),
        _ => None,
    };
    Ok(Subset { relation: partner, query, column, is_empty })
}

fn is_hot_too(join: &HotJoin<'_>, partner: usize) -> bool {
    let (site, matching) = (join.site, join.matching());
    join.keys.iter().enumerate().all(|(at, key)| {
        let hot = key.other_column.iter().flat_map(|name| site.scope.lineage(site.relation(partner), name).hot);
        let mut values =
            hot.flat_map(|(which, column)| site.scope.facts.hot[which].values.iter().map(move |it| &it[column]));
        values.any(|value| matching.values.iter().any(|own| own[at] == *value))
    })
}

/// For a join on the key of an earlier partner, as the second is in `o.k = c.k … c.k = p.k`.
fn chained<'a>(site: Site<'a>, at: usize, keys: &'a HotKeys, earlier: &Subset) -> Option<Subset> {
    let (name, written) = earlier.column.as_ref()?;
    let is_earlier = |relation: usize, column: &str| (relation == earlier.relation && column == name).then_some(0);
    let join = HotJoin::find(site, at, keys, &is_earlier).pop().filter(|it| it.is_strict() && !it.has_other_keys)?;
    let (relation, key) =
        (join.known_partner().ok().filter(|&it| it == at + 1 && !is_hot_too(&join, it))?, &join.keys[0]);
    let matched = format!(
        "(SELECT {written} AS {MARK}_key FROM ({}) {}) {MARK}_keys",
        earlier.query,
        site.name(earlier.relation)
    );
    let query = format!(
        "SELECT /*+ BROADCAST({MARK}_keys) */ * FROM {} LEFT SEMI JOIN {matched} ON {} = {MARK}_keys.{MARK}_key",
        site.source(relation),
        key.other
    );
    let column = key.other_column.clone().map(|name| (name, key.other.clone()));
    Some(Subset { relation, query, column, is_empty: earlier.is_empty })
}

fn hot_branch(heat: &Heat<'_>, subsets: &[Subset]) -> Branch {
    let site = heat.site;
    let only_nulls = subsets.iter().all(|subset| subset.is_empty);
    Branch {
        label: if only_nulls { NULLS } else { HOT },
        edits: subsets
            .iter()
            .map(|subset| site.substitute(subset.relation, &subset.query))
            .chain(site.naming(heat.relation))
            .collect(),
        filter: Some(heat.test()),
        broadcast: subsets.iter().filter(|subset| !subset.is_empty).map(|subset| site.name(subset.relation)).collect(),
        adds_column: false,
    }
}

/// For a join that keeps the unmatched rows of the other side.
///
/// A row there that only hot rows match must not come out as unmatched, so the first branch keeps one row of each hot
/// key for it to match, and drops the pair afterwards.
fn outer_branches(join: &HotJoin<'_>) -> Result<Vec<Branch>, String> {
    let (site, relation) = (join.site, join.heat.relation);
    if join.at > 0 && join.join().kind != JoinKind::Left {
        return Err("the join keeps the rows of the other side, and comes after another join".into());
    }
    if site.scope.script.is_costly(site.relation(relation).span) {
        return Err("its input is costly, and would be computed three times".into());
    }
    let partner = join.known_partner()?;
    let (source, matching) = (site.source(relation), join.matching());
    let nulls = join.heat.only(|value| value.contains(&None) && join.keeps_hot_rows());
    let mut cold = format!("SELECT * FROM {source} WHERE {}", join.heat.cold_test());
    let mut branches = vec![Branch { label: COLD, ..Branch::default() }];
    if !matching.values.is_empty() {
        let own = join.own_conditions()?;
        for &value in &matching.values {
            let one = matching.only(|other| other == value).test();
            let filter = all(own.iter().map(|&span| format!("({})", site.text(span))).chain([one]));
            cold += &format!(" UNION ALL (SELECT * FROM {source} WHERE {filter} LIMIT 1)");
        }
        branches[0].label = "the other keys; one row stands in for each hot key, so that its matches count as matched";
        branches[0].filter = Some(matching.cold_test());
        branches.push(match join.at {
            0 => hot_branch(&matching, &[subset(join)?]),
            _ => Salt::new(join, partner)?.branch()?,
        });
    }
    branches[0].edits.push(site.substitute(relation, &cold));
    if !nulls.values.is_empty() {
        let edits = vec![
            site.substitute(relation, &format!("SELECT * FROM {source} WHERE {}", nulls.test())),
            site.substitute(partner, &format!("SELECT * FROM {} WHERE false", site.source(partner))),
        ];
        branches.push(Branch { label: NULLS, edits, ..Branch::default() });
    }
    Ok(branches)
}

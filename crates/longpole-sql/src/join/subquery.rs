//! `EXISTS` and `IN (query)`, which Spark runs as semi and anti joins.

use longpole_model::rewrite::Remedy;

use super::distinct_keys;
use crate::edit::{Edit, edited};
use crate::heat::{Compared, Heat};
use crate::site::{Decision, Site};
use crate::syntax::{Expr, Membership, Reference, Shape};
use crate::union::{self, Operand};

struct Semi<'a> {
    outer: Site<'a>,
    inner: Site<'a>,
    /// The whole condition.
    part: &'a Expr,
    test: &'a Membership,
    /// The two columns that it compares.
    outer_key: &'a Expr,
    inner_key: &'a Expr,
}

pub(crate) fn decide(site: Site<'_>, hot: usize) -> Vec<Decision> {
    let parts = site.select.filter.iter().flat_map(Expr::conjuncts);
    parts.filter_map(|part| Semi::of(site, part)?.decide(hot)).collect()
}

impl<'a> Semi<'a> {
    fn of(outer: Site<'a>, part: &'a Expr) -> Option<Self> {
        let (Shape::Membership(test), script) = (&part.shape, outer.scope.script) else { return None };
        let [id] = script.queries[test.query].branches[..] else { return None };
        let inner = Site { id, select: &script.selects[id], ..outer };
        let is_outer = |side: &Expr| outer.scope.reference(side).is_some_and(|it| outer.qualifier(it).is_some());
        let correlation = |part: &'a Expr| match &part.shape {
            Shape::Equal(equality) if !equality.null_safe => {
                let [a, b] = &equality.sides;
                [(a, b), (b, a)].into_iter().find(|(outside, inside)| is_outer(outside) && !is_outer(inside))
            }
            _ => None,
        };
        let (outer_key, inner_key) = match (&test.value, &inner.select.items[..]) {
            // NOT IN must see every NULL of the subquery, so Spark always broadcasts it.
            (Some(value), [item]) if !test.negated => (value, &item.expr),
            (None, _) => inner.select.filter.iter().flat_map(Expr::conjuncts).find_map(correlation)?,
            _ => return None,
        };
        let is_column = outer.scope.reference(inner_key).is_some_and(|it| !it.star);
        is_column.then_some(Self { outer, inner, part, test, outer_key, inner_key })
    }

    fn decide(&self, hot: usize) -> Option<Decision> {
        let (at, select) = (self.part.span, self.inner.select);
        let refuse =
            |key: &str, why: String| Decision::keep(at, format!("The subquery on {key} is left alone: {why}."));
        if select.hints.iter().any(|hint| hint.is_broadcast()) {
            return None;
        }
        if let Some(heat) =
            self.inner.hot_key(hot, [self.inner_key]).filter(|_| !select.distinct && select.groups.is_none())
        {
            let key = heat.label();
            return Some(match self.distinct(&heat) {
                Ok(edits) => Decision::change(at, Remedy::DistinctKeys, distinct_keys::reason(&key), edits),
                Err(why) => refuse(&key, why),
            });
        }
        let heat = self.outer.hot_key(hot, [self.outer_key])?;
        let key = heat.label();
        if !self.test.negated && heat.values.iter().all(|value| value.contains(&None)) {
            return Some(refuse(&key, "Spark drops the rows with a NULL key before it".into()));
        }
        let reason = format!("The rows with a hot {key} are tested apart, against a broadcast of only their matches.");
        Some(
            self.apart(&heat)
                .map_or_else(|why| refuse(&key, why), |it| Decision::change(at, Remedy::HotKeysApart, reason, it)),
        )
    }

    /// An error unless each row of the subquery comes from one row of one table.
    fn is_row_by_row(&self) -> Result<(), String> {
        let (inner, select) = (self.inner, self.inner.select);
        inner.is_plain()?;
        let computes = select.items.iter().any(|item| inner.text(item.span).contains('('));
        let simple = select.relations.len() == 1 && select.views.is_empty() && select.tail.span.is_none();
        match simple && select.groups.is_none() && !select.further_clauses && !computes {
            true => Ok(()),
            false => Err("it joins, aggregates or limits its rows".into()),
        }
    }

    fn is_inner(&self, reference: &'a Reference) -> bool {
        self.inner.is_own(reference.span) && self.inner.scope.bind(self.inner.select, reference, usize::MAX).is_some()
    }

    /// Keeps one row of each key in the subquery.
    fn distinct(&self, heat: &Heat<'a>) -> Result<Vec<Edit>, String> {
        let (inner, select) = (self.inner, self.inner.select);
        self.is_row_by_row()?;
        inner.may_wrap()?;
        let parts = select.filter.iter().flat_map(Expr::conjuncts).filter(|part| !part.span.holds(self.inner_key.span));
        let own: Vec<_> = parts.map(|part| part.span).collect();
        let listed =
            inner.references(union::items(inner)).iter().filter(|it| !it.star && it.span != self.inner_key.span);
        let unplaced = own.iter().flat_map(|&span| inner.references(span)).find(|it| !self.is_inner(it));
        if let Some(reference) = unplaced.or(listed.into_iter().next()) {
            return Err(format!(
                "{} may be needed row by row; qualify it, or give --schema",
                inner.text(reference.span)
            ));
        }
        Ok(distinct_keys::edits(heat, &own))
    }

    /// Moves the condition into a union of the hot rows and the rest, which takes the table's place.
    fn apart(&self, heat: &Heat<'a>) -> Result<Vec<Edit>, String> {
        let (outer, inner, relation, script) = (self.outer, self.inner, heat.relation, self.outer.scope.script);
        outer.is_plain()?;
        outer.may_wrap()?;
        self.is_row_by_row()?;
        script.repeatable(outer.relation(relation).span)?;
        script.repeatable(self.part.span)?;
        let alone = outer.select.relations.len() == 1 && outer.select.views.is_empty();
        let is_placed = |it: &'a Reference| {
            let is_hot_side =
                outer.qualifier(it).is_some_and(|(at, _)| at == relation) || it.span == self.outer_key.span;
            alone || is_hot_side || self.is_inner(it) || it.star && it.path.is_empty()
        };
        let moves =
            outer.references(self.part.span).iter().all(is_placed) && !outer.is_null_extended(relation, usize::MAX);
        if !moves
            || outer.select.correlated
            || outer.own_calls().iter().any(|call| call.name.starts_with("input_file_"))
        {
            return Err("it may read other tables too; qualify its columns, or write it as a SEMI or ANTI JOIN".into());
        }
        if script.is_costly(outer.relation(relation).span) {
            return Err("its input is costly, and would be computed twice".into());
        }
        let column = inner.scope.column(inner.select, self.inner_key);
        let compared = Compared {
            other: inner.text(self.inner_key.span),
            other_type: column.and_then(|it| inner.scope.type_of(inner.relation(0), &it.column.key)),
            is_column: true,
            computed: None,
            null_safe: false,
        };
        let matches = heat.only(|value| !value.contains(&None)).matches(&[compared])?;
        let mut edits: Vec<_> =
            inner.naming(0).into_iter().chain([inner.hint(&format!("BROADCAST({})", inner.name(0)))]).collect();
        edits.push(match &inner.select.filter {
            Some(filter) => Edit::replace(filter.span, format!("({}) AND {matches}", inner.text(filter.span))),
            None => Edit::insert(inner.select.from.end, format!(" WHERE {matches}")),
        });
        let operand = |label, test: String, edits: &[Edit]| {
            let filters = vec![test, edited(script.text, self.part.span, edits)];
            Operand { label, hints: Vec::new(), items: "*".into(), from: outer.source(relation), filters }
        };
        let operands = [operand(union::COLD, heat.cold_test(), &[]), operand(union::HOT, heat.test(), &edits)];
        let span = outer.relation(relation).span;
        let both = format!("{} {}", union::bracketed(outer, span, operands), outer.name(relation));
        Ok(vec![Edit::replace(span, both), Edit::replace(self.part.span, "true")])
    }
}

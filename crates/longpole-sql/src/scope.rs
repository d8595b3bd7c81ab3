//! Which table a column belongs to, and where it comes from, as far as the text and the facts tell.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use crate::schema::Type;
use crate::site::MARK;
use crate::syntax::{Expr, Item, JoinKind, Name, Query, Reference, Relation, Script, Select, Shape};
use crate::{Facts, Schema, TableName};

/// How many views and subqueries deep a column is followed.
const MAX_DEPTH: usize = 64;

pub(crate) struct Scope<'a> {
    pub script: &'a Script<'a>,
    pub facts: &'a Facts,
    pub schema: Schema,
    traced: RefCell<HashMap<(usize, String), Lineage<'a>>>,
    depth: Cell<usize>,
}

/// What is known of one column of one relation.
#[derive(Clone, Default)]
pub(crate) struct Lineage<'a> {
    pub exists: bool,
    /// Indexes into [`Facts::hot`] and that entry's columns. This decides only whether a rewrite is worth making.
    pub hot: Vec<(usize, usize)>,
    /// The table and column that hold every value of it but NULL, with the same type.
    pub base: Option<(&'a Relation, String)>,
}

/// A reference, tied to one of a select's relations.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub relation: usize,
    pub column: &'a Name,
    /// No field of it is taken.
    pub whole: bool,
}

impl<'a> Scope<'a> {
    pub fn new(script: &'a Script<'a>, facts: &'a Facts) -> Self {
        Self { script, facts, schema: facts.schema.with(script), traced: RefCell::default(), depth: Cell::new(0) }
    }

    pub fn reference(&self, expr: &Expr) -> Option<&'a Reference> {
        if let Shape::Reference(at) = expr.shape { Some(&self.script.references[at]) } else { None }
    }

    /// The name of a select item, unless Spark makes one up.
    pub fn output_name(&self, item: &'a Item) -> Option<&'a Name> {
        item.alias.as_ref().or_else(|| self.reference(&item.expr).filter(|it| !it.star)?.path.last())
    }

    /// `last` is the last relation that the reference can see.
    pub fn bind(&self, select: &'a Select, reference: &'a Reference, last: usize) -> Option<Bound<'a>> {
        let (relation, prefix) = match qualifier(select, reference) {
            _ if reference.star => return None,
            Some(qualified) => qualified,
            None => (self.holder(select, &reference.path[0].key, last)?, 0),
        };
        Some(Bound { relation, column: &reference.path[prefix], whole: reference.path.len() == prefix + 1 })
    }

    /// The column that an expression is, outside any `ON`.
    pub fn column(&self, select: &'a Select, expr: &Expr) -> Option<Bound<'a>> {
        self.bind(select, self.reference(expr)?, usize::MAX).filter(|bound| bound.whole)
    }

    /// The relation that an unqualified name means. The query is taken to be valid, so it can mean only one.
    pub fn holder(&self, select: &'a Select, name: &str, last: usize) -> Option<usize> {
        let has = |at: usize| self.lineage(&select.relations[at], name).exists;
        let alone = (select.relations.len() == 1 || last == 0) && select.views.is_empty() && !select.correlated;
        let mut holder = (!select.relations.is_empty() && (alone || has(0))).then_some(0);
        for (at, join) in select.joins.iter().enumerate().take(last) {
            if join.natural {
                return None;
            } else if join.using.iter().any(|used| used.key == name) {
                holder = match join.kind {
                    JoinKind::Full => return None,
                    JoinKind::Right => Some(at + 1),
                    _ if at == 0 => Some(0),
                    _ => Some(holder?),
                };
            } else if holder.is_none() && (join.kind.shows_right() || at + 1 == last) && has(at + 1) {
                holder = Some(at + 1);
            }
        }
        holder
    }

    pub fn lineage(&self, relation: &'a Relation, name: &str) -> Lineage<'a> {
        let key = (relation.span.start, name.to_owned());
        if let Some(known) = self.traced.borrow().get(&key) {
            return known.clone();
        }
        let mut lineage = match relation.query.map(|query| &self.script.queries[query]) {
            _ if relation.renamed || self.depth.get() == MAX_DEPTH => Lineage::default(),
            Some(query) => {
                self.depth.update(|depth| depth + 1);
                let found = self.through(query, name).unwrap_or_default();
                self.depth.update(|depth| depth - 1);
                found
            }
            None => Lineage {
                exists: self.schema.columns(&TableName::of(&relation.table)).iter().any(|it| it.name == name),
                hot: Vec::new(),
                base: (!relation.table.is_empty()).then(|| (relation, name.to_owned())),
            },
        };
        // A subquery that groups a table may well take its name, but not its hot keys.
        let inner = relation
            .query
            .filter(|_| relation.table.is_empty())
            .and_then(|it| self.script.queries[it].branches.first());
        let grouped = inner.is_some_and(|&select| self.script.selects[select].groups.is_some());
        for (at, hot) in
            self.facts.hot.iter().enumerate().filter(|(_, hot)| !grouped && is_called(relation, &hot.table))
        {
            let column = hot.columns.iter().position(|column| column == name).filter(|_| !relation.renamed);
            lineage.exists |= column.is_some() && relation.query.is_none();
            lineage.hot.extend(column.map(|column| (at, column)));
        }
        self.traced.borrow_mut().insert(key, lineage.clone());
        lineage
    }

    pub fn type_of(&self, relation: &'a Relation, name: &str) -> Option<Type> {
        let (table, name) = self.lineage(relation, name).base?;
        self.schema.columns(&TableName::of(&table.table)).iter().find(|column| column.name == name)?.plain_type()
    }

    fn through(&self, query: &'a Query, name: &str) -> Option<Lineage<'a>> {
        let mut selects = query.branches.iter().map(|&select| &self.script.selects[select]);
        let first = selects.next().filter(|_| !query.renamed)?;
        let position = first.items.iter().position(|item| self.output_name(item).is_some_and(|it| it.key == name));
        let mut lineage = self.output(first, name, position);
        let has_star =
            |select: &Select| select.items.iter().any(|item| self.reference(&item.expr).is_some_and(|it| it.star));
        for select in selects {
            let other = self.output(select, name, position);
            lineage.hot.extend(other.hot);
            // Columns pair up by place, which a `*` hides, except in a union that a rewrite made of one select.
            let is_ours = self.script.text[..select.span.start]
                .rsplit('\n')
                .nth(1)
                .is_some_and(|line| line.contains(&format!("/* {MARK}:")));
            let text = |base: &Option<(&Relation, String)>| {
                base.as_ref().map(|it| (it.0.span.of(self.script.text), it.1.clone()))
            };
            if !(is_ours || !has_star(first) && !has_star(select)) || text(&other.base) != text(&lineage.base) {
                lineage.base = None;
            }
        }
        lineage.hot.sort_unstable();
        lineage.hot.dedup();
        Some(lineage)
    }

    fn output(&self, select: &'a Select, name: &str, position: Option<usize>) -> Lineage<'a> {
        let of = |relation: usize, name: &str| self.lineage(&select.relations[relation], name);
        let mut lineage = if let Some(item) = position.and_then(|at| select.items.get(at)) {
            let passed = self.column(select, &item.expr).map(|bound| of(bound.relation, &bound.column.key));
            Lineage { exists: true, ..passed.unwrap_or_default() }
        } else {
            let stars = select.items.iter().filter_map(|item| self.reference(&item.expr)).filter(|it| it.star);
            let behind = |star: &Reference| match star.path[..] {
                [] => self.holder(select, name, usize::MAX),
                _ => qualifier(select, star).filter(|&(_, prefix)| prefix == star.path.len()).map(|(at, _)| at),
            };
            let mut found: Vec<_> = stars.map(|star| behind(star).map(|at| of(at, name)).unwrap_or_default()).collect();
            let sure = found.iter().position(|lineage| lineage.exists).or((found.len() == 1).then_some(0));
            sure.map(|at| found.swap_remove(at)).unwrap_or_default()
        };
        let only_keys = select.distinct && select.items.len() == 1 && position.is_some();
        if select.groups.is_some() || only_keys || select.tail.limited {
            lineage.hot.clear();
        }
        if select.groups.is_some() || select.distinct || select.obstacle.is_some() {
            lineage.base = None;
        }
        lineage
    }
}

pub(crate) fn is_called(relation: &Relation, name: &TableName) -> bool {
    name.matches(&TableName::of(&relation.table)) || relation.alias.as_ref().is_some_and(|it| name.0 == [&*it.key])
}

/// The relation that a reference names, and how many of its parts do so.
pub(crate) fn qualifier(select: &Select, reference: &Reference) -> Option<(usize, usize)> {
    let longest = reference.path.len() - usize::from(!reference.star);
    (1..=longest.min(3)).find_map(|prefix| {
        let written = TableName::of(&reference.path[..prefix]);
        let named = |relation: &Relation| match &relation.alias {
            Some(alias) => written.0 == [&*alias.key],
            None => written.matches(&TableName::of(&relation.table)),
        };
        select.relations.iter().position(named).map(|at| (at, prefix))
    })
}

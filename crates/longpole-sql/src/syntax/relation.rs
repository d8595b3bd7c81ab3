//! The `FROM` clause.

use super::cursor::Parsed;
use super::query::CLAUSES;
use super::{Hazard, Join, JoinKind, Name, Parser, Relation, Select};

impl Parser<'_> {
    /// Spark joins from left to right, whether by comma or by keyword, so the list is flat.
    pub(super) fn relations(&mut self, select: &mut Select) -> Parsed<()> {
        let (start, mut after_comma) = (self.here(), false);
        select.relations.push(self.relation()?);
        loop {
            let first = self.here();
            if self.eat("lateral view") {
                select.views.push(self.lateral_view()?);
            } else if self.eat_any("pivot unpivot") {
                let _ = self.eat("include nulls") || self.eat("exclude nulls");
                self.skip_brackets();
                self.alias()?;
                self.obstacle = Some("PIVOT or UNPIVOT");
            } else if select.views.is_empty()
                && let Some(mut join) = self.join_words()?
            {
                after_comma |= first.of(self.script.text) == ",";
                if after_comma && (join.kind.preserves(false) || join.natural) {
                    self.obstacle = Some("a comma before a join whose left side then depends on a setting");
                }
                select.relations.push(self.relation()?);
                if self.eat("on") {
                    join.on = Some(self.expression()?);
                } else if self.eat("using") {
                    join.using = self.bracketed(|parser| parser.list(Self::name))?;
                }
                select.joins.push(Join { span: self.since(first), ..join });
            } else {
                select.from = self.since(start);
                return Ok(());
            }
        }
    }

    fn join_words(&mut self) -> Parsed<Option<Join>> {
        let (first, span) = (self.at, self.here());
        let natural = self.eat("natural");
        let kinds = [
            ("left semi", JoinKind::Semi),
            ("semi", JoinKind::Semi),
            ("left anti", JoinKind::Anti),
            ("anti", JoinKind::Anti),
            ("left", JoinKind::Left),
            ("right", JoinKind::Right),
            ("full", JoinKind::Full),
        ];
        let kind = kinds.into_iter().find(|(words, _)| self.eat(words)).map_or(JoinKind::Inner, |(_, kind)| kind);
        self.eat_any("outer inner cross");
        if self.at > first {
            self.expect("join")?;
        } else if !self.eat_any(", join") {
            return Ok(None);
        }
        Ok(Some(Join { span, kind, on: None, using: Vec::new(), natural }))
    }

    fn lateral_view(&mut self) -> Parsed<Name> {
        self.eat("outer");
        self.value()?;
        let alias = self.alias()?.ok_or(self.unknown())?;
        if self.alias()?.is_some() {
            while self.eat(",") {
                self.name()?;
            }
        }
        Ok(alias)
    }

    pub(super) fn relation(&mut self) -> Parsed<Relation> {
        let (start, mut table, mut query) = (self.here(), Vec::new(), None);
        if self.eat("lateral") {
            self.obstacle = Some("a LATERAL subquery");
            if self.sees_query() { self.subquery().map(drop) } else { self.value().map(drop) }?;
        } else if self.sees_query() {
            query = Some(self.bracketed(Self::query)?);
        } else if self.sees("(") {
            self.bracketed(|parser| parser.relations(&mut Select::default()))?;
            self.obstacle = Some("a join in brackets");
        } else if self.eat("values") {
            self.list(Self::expression)?;
        } else {
            if self.is_any(0, CLAUSES) {
                return Err(self.unknown());
            }
            table = self.path()?;
            if self.sees("(") {
                self.call(&std::mem::take(&mut table))?;
            }
            let names = |path: &[String]| path.iter().eq(table.iter().map(|name| &name.key));
            query = self.definitions.iter().rfind(|(path, _)| names(path)).map(|&(_, query)| query);
            self.script.uses.extend(query.map(|query| (start, query)));
        }
        if self.is_any(0, "for") && self.is_any(2, "as") || self.is_any(1, "as") && self.is_any(2, "of") {
            self.eat("for");
            self.at += 3;
            self.value()?;
        }
        if self.eat("tablesample") {
            self.skip_brackets();
            let _ = self.eat("repeatable") && self.skip_brackets();
            self.script.hazards.push((start, Hazard::Sample));
        }
        let alias = self.alias()?;
        if alias.is_none() && table.last().is_some_and(|name| name.key.contains("${")) {
            self.obstacle = Some("a table that a ${variable} names, with no alias");
        } else if matches!(&table[..], [only] if only.key == "stream") {
            self.obstacle = Some("a stream");
        }
        let renamed = alias.is_some() && self.skip_brackets();
        Ok(Relation { span: self.since(start), table, query, alias, renamed })
    }
}

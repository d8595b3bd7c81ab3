//! Queries: CTEs, set operations and selects.

use super::cursor::Parsed;
use super::{Hazard, Hint, Item, Name, Parser, Query, QueryId, Select, SelectId, Span, Tail, TokenKind};

const SET_OPERATORS: &str = "union intersect except minus";
/// Words that start a clause, and so are not taken for an alias.
pub(super) const CLAUSES: &str = "from where group having window qualify order sort cluster distribute limit offset union \
    intersect except minus lateral pivot unpivot join inner cross left right full semi anti natural on using select insert \
    with asof";

impl Parser<'_> {
    /// A query in brackets is next, and not merely an expression or a join that begins with one.
    pub(super) fn sees_query(&self) -> bool {
        let opened = (0..).take_while(|&ahead| self.is_any(ahead, "(")).count();
        let goes_on_as_query = |ahead: usize| {
            let after = self.closers[self.at + ahead] + 1 - self.at;
            self.is_any(after, SET_OPERATORS) || self.is_any(after, ") order limit")
        };
        opened > 0 && self.is_any(opened, "select with values") && (1..opened).all(goes_on_as_query)
    }

    /// A query in brackets that can see the columns around it.
    pub(super) fn subquery(&mut self) -> Parsed<QueryId> {
        let outer = std::mem::replace(&mut self.correlated, true);
        let query = self.bracketed(Self::query);
        self.correlated = outer;
        query
    }

    pub(super) fn query(&mut self) -> Parsed<QueryId> {
        let (start, outer) = (self.here(), self.definitions.len());
        self.ctes()?;
        let (first, bare) = (self.script.selects.len(), self.sees("select"));
        let mut operands = vec![self.operand()?];
        let last_of_first = self.script.selects.len();
        let mut only_union_all = true;
        while self.is_any(0, SET_OPERATORS) {
            only_union_all &= self.sees("union all");
            self.at += 1;
            self.eat_any("all distinct");
            operands.push(self.operand()?);
        }
        let (around, named) = (self.obstacle.take(), self.script.references.len());
        let tail = self.tail()?;
        // Whichever row a sample of ours stops at, it has the same key.
        let alias = self.script.selects.last().filter(|_| bare).and_then(|select| select.items[0].alias.as_ref());
        if tail.limited && alias.is_none_or(|alias| alias.key != crate::heat::SAMPLE) {
            self.script.hazards.push((self.since(start), Hazard::Limit));
        }
        let obstacle = std::mem::replace(&mut self.obstacle, around);
        if bare && operands.len() == 1 {
            let select = &mut self.script.selects[last_of_first - 1];
            select.span = tail.span.map_or(select.span, |tail| select.span.to(tail));
            (select.tail, select.obstacle) = (tail, select.obstacle.or(obstacle));
        } else if tail.span.is_some() {
            only_union_all = false;
            let reaches_in = self.script.references[named..].iter().any(|it| operands.len() == 1 || it.path.len() > 1);
            if reaches_in || obstacle.is_some() {
                for select in &mut self.script.selects[first..last_of_first] {
                    select.obstacle = Some("an ORDER BY outside it that may name its tables");
                }
            }
        }
        self.definitions.truncate(outer);
        let known = only_union_all && operands.iter().all(|branches| !branches.is_empty());
        let branches = if known { operands.concat() } else { Vec::new() };
        self.script.queries.push(Query { span: self.since(start), branches, renamed: false });
        Ok(self.script.queries.len() - 1)
    }

    /// Leaves the CTEs in scope.
    pub(super) fn ctes(&mut self) -> Parsed<()> {
        if self.eat("with") {
            self.list(|parser| {
                let name = parser.name()?;
                let renamed = !parser.sees_query() && parser.skip_brackets();
                parser.eat("as");
                let query = parser.bracketed(Self::query)?;
                parser.script.queries[query].renamed = renamed;
                parser.script.cte_names.push(name.key.clone());
                parser.definitions.push((vec![name.key], query));
                Ok(())
            })?;
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed<Vec<SelectId>> {
        if self.sees("(") {
            let query = self.bracketed(Self::query)?;
            return Ok(self.script.queries[query].branches.clone());
        }
        if self.is_any(0, "values table") {
            self.eat("table");
            return self.relation().map(|_| Vec::new());
        }
        let around = self.obstacle.take();
        let mut select = self.select()?;
        // A select cannot tell what the selects inside it read of its own tables either.
        select.obstacle = self.obstacle;
        self.obstacle = around.or(select.obstacle.filter(|_| self.correlated));
        self.script.selects.push(select);
        Ok(vec![self.script.selects.len() - 1])
    }

    fn select(&mut self) -> Parsed<Select> {
        let mut select = Select { keyword: self.here(), correlated: self.correlated, ..Select::default() };
        self.expect("select")?;
        while self.kind(0) == Some(TokenKind::Hint) {
            select.hints.extend(hints(self.script.text, self.here()).ok_or(self.unknown())?);
            self.at += 1;
        }
        select.distinct = self.sees("distinct");
        self.eat_any("distinct all");
        select.items = self.list(Self::item)?;
        if self.eat("from") {
            self.relations(&mut select)?;
        }
        if self.eat("where") {
            select.filter = Some(self.expression()?);
        }
        if self.eat("group by") {
            select.groups = Some(if self.sees("grouping sets") { Vec::new() } else { self.list(Self::expression)? });
        }
        let simple = self.at;
        let _ = self.eat("with rollup") || self.eat("with cube");
        if self.eat("grouping sets") {
            self.bracketed(|parser| parser.list(Self::grouping_set))?;
        }
        loop {
            if self.eat_any("having qualify") {
                self.expression()?;
            } else if !self.named_windows()? {
                break;
            }
        }
        (select.further_clauses, select.span) = (self.at > simple, self.since(select.keyword));
        Ok(select)
    }

    fn grouping_set(&mut self) -> Parsed<()> {
        if self.eat("( )") { Ok(()) } else { self.expression().map(drop) }
    }

    fn named_windows(&mut self) -> Parsed<bool> {
        let seen = self.eat("window");
        if seen {
            let windows = self.list(|parser| {
                let name = parser.name()?;
                parser.expect("as")?;
                parser.window(name.span)
            })?;
            self.script.windows.extend(windows);
        }
        Ok(seen)
    }

    pub(super) fn item(&mut self) -> Parsed<Item> {
        let expr = self.expression()?;
        let alias = if self.sees("as (") && self.eat("as") {
            self.bracketed(|parser| parser.list(Self::name))?.pop()
        } else {
            self.alias()?
        };
        Ok(Item { span: self.since(expr.span), expr, alias })
    }

    pub(super) fn alias(&mut self) -> Parsed<Option<Name>> {
        if !(self.eat("as") || self.sees_name(0) && !self.is_any(0, CLAUSES)) {
            return Ok(None);
        }
        if self.text(0).contains("${") {
            self.obstacle = Some("a ${variable} in the place of an alias or a clause");
        }
        self.name().map(Some)
    }

    fn tail(&mut self) -> Parsed<Tail> {
        let (first, start, mut tail) = (self.at, self.here(), Tail::default());
        loop {
            let clause = self.here();
            if self.eat("order by") || self.eat("sort by") || self.eat("cluster by") {
                tail.order.extend(self.list(Self::sort_key)?);
            } else if self.eat("distribute by") {
                let keys = self.list(Self::expression)?;
                tail.distribution = Some((self.since(clause), keys));
            } else if self.eat_any("limit offset") {
                if !self.eat("all") {
                    self.value()?;
                }
                tail.limited = true;
            } else if !self.named_windows()? {
                tail.span = (self.at > first).then(|| self.since(start));
                return Ok(tail);
            }
        }
    }
}

/// The hints in one `/*+ … */`.
fn hints(text: &str, comment: Span) -> Option<Vec<Hint>> {
    let offset = comment.start + "/*+".len();
    let mut parser = Parser::new(text.get(offset..comment.end - "*/".len())?).ok()?;
    let shifted = |span: Span| Span { start: span.start + offset, end: span.end + offset };
    let mut hints = Vec::new();
    while parser.kind(0).is_some() {
        let (name, mut arguments) = (parser.name().ok()?, Vec::new());
        if parser.eat("(") {
            while !parser.eat(")") {
                match parser.sees_name(0) && !parser.is_any(1, ".") {
                    true => arguments.push(parser.name().ok()?),
                    false => parser.skip(),
                }
            }
        }
        arguments.iter_mut().for_each(|name| name.span = shifted(name.span));
        hints.push(Hint { span: shifted(parser.since(name.span)), name: name.key, arguments });
        parser.eat(",");
    }
    Some(hints)
}

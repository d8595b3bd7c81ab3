//! Expressions. Only `AND`, equality and column references keep their shape; the rest is read for what it names.

use super::cursor::Parsed;
use super::{Equality, Expr, Hazard, Membership, Parser, Reference, Shape, Span, TokenKind};

const COMPARISONS: &str = "= == <=> <> != < <= > >= !< !>";
const OPERATORS: &str = "+ - * / % || & | ^ >>> div";
const CONSTANTS: &str = "null true false";
const TYPED_LITERALS: &str = "date timestamp timestamp_ntz timestamp_ltz time x";
const INTERVAL_UNITS: &str = "year years month months week weeks day days hour hours minute minutes second seconds \
    millisecond milliseconds microsecond microseconds nanosecond nanoseconds";
const OPEN_VARIABLE: &str = "a ${variable} that may stand for columns or a condition";

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let mut expr = self.conjunction()?;
        while self.eat("or") {
            self.conjunction()?;
            expr = self.other(expr.span);
        }
        Ok(expr)
    }

    fn other(&self, start: Span) -> Expr {
        Expr { span: self.since(start), shape: Shape::Other }
    }

    fn conjunction(&mut self) -> Parsed<Expr> {
        let mut parts = vec![self.negation()?];
        while self.eat("and") {
            parts.push(self.negation()?);
        }
        let span = self.since(parts[0].span);
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr { span, shape: Shape::And(parts) } })
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let (start, first) = (self.here(), self.at);
        while self.eat_any("not !") {}
        let negations = self.at - first;
        let mut expr = self.predicate()?;
        match &mut expr.shape {
            _ if negations == 0 => {}
            Shape::Membership(test) => test.negated ^= negations % 2 == 1,
            shape => *shape = Shape::Other,
        }
        Ok(Expr { span: self.since(start), ..expr })
    }

    fn predicate(&mut self) -> Parsed<Expr> {
        let left = self.comparison()?;
        let start = left.span;
        let negated = self.is_any(1, "between in like ilike rlike regexp") && self.eat_any("not !");
        if self.eat("is not distinct from") {
            let right = self.value()?;
            return Ok(equality(left, right, true));
        } else if self.eat("is distinct from") {
            self.value()?;
        } else if self.eat("is") {
            self.eat("not");
            self.eat_any("null true false unknown").then_some(()).ok_or(self.unknown())?;
        } else if self.eat("between") {
            self.value()?;
            self.expect("and")?;
            self.value()?;
        } else if self.eat("in") {
            if self.sees_query() {
                return self.membership(start, Some(left), negated);
            }
            self.bracketed(|parser| parser.list(Self::argument))?;
        } else if self.eat_any("like ilike rlike regexp") {
            self.value()?;
            if self.eat("escape") {
                self.value()?;
            }
        } else {
            return Ok(left);
        }
        Ok(self.other(start))
    }

    fn membership(&mut self, start: Span, value: Option<Expr>, negated: bool) -> Parsed<Expr> {
        let test = Membership { value, query: self.subquery()?, negated };
        Ok(Expr { span: self.since(start), shape: Shape::Membership(Box::new(test)) })
    }

    fn comparison(&mut self) -> Parsed<Expr> {
        let mut left = self.value()?;
        if matches!(left.shape, Shape::Variable) {
            self.obstacle = Some(OPEN_VARIABLE);
        }
        while self.is_any(0, COMPARISONS) {
            let operator = self.text(0);
            self.at += 1;
            // `<<` and `>>` are two tokens, since `>>` also closes two types.
            self.eat_any("< >");
            let right = self.value()?;
            left = match operator {
                "=" | "==" | "<=>" => equality(left, right, operator == "<=>"),
                _ => self.other(left.span),
            };
        }
        Ok(left)
    }

    /// An expression in a place where a lone `${variable}` is taken for a value.
    pub(super) fn argument(&mut self) -> Parsed<Expr> {
        if self.text(0).contains("${") && self.is_any(1, ", )") { self.value() } else { self.expression() }
    }

    pub(super) fn value(&mut self) -> Parsed<Expr> {
        let mut expr = self.signed()?;
        while self.eat_any(OPERATORS) {
            self.signed()?;
            expr = self.other(expr.span);
        }
        Ok(expr)
    }

    fn signed(&mut self) -> Parsed<Expr> {
        let start = self.here();
        while self.eat_any("+ - ~") {}
        let primary = self.primary()?;
        loop {
            if self.eat("[") {
                self.deeper(Self::expression)?;
                self.expect("]")?;
            } else if self.eat("::") {
                self.data_type()?;
            } else if self.eat_any(". : collate") {
                self.name()?;
            } else {
                return Ok(if self.since(start) == primary.span { primary } else { self.other(start) });
            }
        }
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let start = self.here();
        let before_text = self.kind(1) == Some(TokenKind::Text);
        if self.kind(0) == Some(TokenKind::Text) || before_text && self.eat_any(TYPED_LITERALS) {
            while self.kind(0) == Some(TokenKind::Text) {
                self.at += 1;
            }
        } else if self.kind(0) == Some(TokenKind::Number) || self.is_any(0, CONSTANTS) && !self.is_any(1, "( .") {
            self.at += 1;
        } else if self.eat("?") {
            self.script.hazards.push((start, Hazard::Marker));
        } else if self.eat(":") {
            self.name()?;
        } else if self.eat("case") {
            self.deeper(Self::case)?;
        } else if self.sees_interval() {
            self.interval()?;
        } else if self.sees_query() {
            self.subquery()?;
        } else if self.sees("exists (") && self.is_any(2, "select with (") {
            self.at += 1;
            return self.membership(start, None, false);
        } else if self.sees("(") {
            let mut parts = self.bracketed(|parser| parser.list(Self::item))?;
            if parts.len() == 1 {
                return Ok(Expr { span: self.since(start), shape: parts.remove(0).expr.shape });
            }
            self.script.tuple_parts.extend(parts.iter().map(|part| part.span));
        } else {
            return self.named();
        }
        Ok(self.other(start))
    }

    /// A call, a column or a `*`.
    fn named(&mut self) -> Parsed<Expr> {
        let start = self.here();
        let path = if self.sees("*") { Vec::new() } else { self.path()? };
        if self.sees("(") && !path.is_empty() {
            self.call(&path)?;
            return Ok(self.other(start));
        }
        let star = self.eat(if path.is_empty() { "*" } else { ". *" });
        if path.iter().any(|name| name.key.contains("${")) {
            self.obstacle = self.obstacle.or((star || path.len() > 1).then_some(OPEN_VARIABLE));
            self.script.variables.push(self.since(start));
            return Ok(Expr { span: self.since(start), shape: Shape::Variable });
        }
        if path.first().is_some_and(|name| self.lambda_parameters.contains(&name.key)) {
            return Ok(self.other(start));
        }
        let span = self.since(start);
        if star && self.sees("except (") && !self.is_any(2, "select with (") {
            self.at += 1;
            self.skip();
            self.obstacle = Some("`* EXCEPT`");
        }
        self.script.references.push(Reference { span, path, star });
        Ok(Expr { span, shape: Shape::Reference(self.script.references.len() - 1) })
    }

    fn case(&mut self) -> Parsed<()> {
        if !self.sees("when") {
            self.expression()?;
        }
        while self.eat_any("when then else") {
            self.expression()?;
        }
        self.expect("end")
    }

    fn sees_amount(&self, ahead: usize) -> bool {
        let ahead = ahead + usize::from(self.is_any(ahead, "+ -"));
        matches!(self.kind(ahead), Some(TokenKind::Text | TokenKind::Number)) || self.text(ahead).starts_with("${")
    }

    fn sees_interval(&self) -> bool {
        self.sees("interval") && self.sees_amount(1) && (!self.is_any(1, "+ -") || self.is_any(3, INTERVAL_UNITS))
    }

    fn interval(&mut self) -> Parsed<()> {
        self.expect("interval")?;
        loop {
            self.eat_any("+ -");
            self.at += 1;
            if self.eat_any(INTERVAL_UNITS) {
                self.skip_brackets();
            }
            if self.eat("to") {
                self.name()?;
            }
            if !self.sees_amount(0) || !self.is_any(1 + usize::from(self.is_any(0, "+ -")), INTERVAL_UNITS) {
                return Ok(());
            }
        }
    }
}

fn equality(left: Expr, right: Expr, null_safe: bool) -> Expr {
    let span = left.span.to(right.span);
    // Dropping the shape of `a = b = c`'s left side keeps a long chain from becoming a deep tree.
    let left = if matches!(left.shape, Shape::Equal(_)) { Expr { shape: Shape::Other, ..left } } else { left };
    Expr { span, shape: Shape::Equal(Box::new(Equality { span, sides: [left, right], null_safe })) }
}

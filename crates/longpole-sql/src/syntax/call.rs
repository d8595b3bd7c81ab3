//! Function calls, with their special forms and windows.

use super::cursor::{Parsed, Unknown};
use super::{Call, Expr, Name, Parser, Window};

/// With three arguments, their first is a unit of time and not a column.
const UNIT_FIRST: [&str; 7] =
    ["timestampadd", "dateadd", "date_add", "timestampdiff", "datediff", "date_diff", "timediff"];

impl Parser<'_> {
    pub(super) fn call(&mut self, path: &[Name]) -> Parsed<()> {
        let name = path.iter().map(|name| &*name.key).collect::<Vec<_>>().join(".");
        if name == "identifier" {
            return Err(Unknown(path[0].span));
        }
        let distinct = self.sees("( distinct");
        let arguments = self.bracketed(|parser| parser.arguments(&name))?;
        let span = self.since(path[0].span);
        if self.eat("within group") {
            self.bracketed(|parser| parser.expect("order by").and_then(|()| parser.list(Self::sort_key)))?;
        }
        if self.sees("filter ( where") && self.eat("filter") {
            self.bracketed(|parser| parser.expect("where").and_then(|()| parser.expression()))?;
        }
        let _ = self.eat("ignore nulls") || self.eat("respect nulls");
        let (modified, over) = (self.since(span) != span, self.here());
        let window = if self.eat("over") { Some(self.window(over)?) } else { None };
        self.script.calls.push(Call { name, span, arguments, distinct, modified, window });
        Ok(())
    }

    fn arguments(&mut self, function: &str) -> Parsed<Vec<Expr>> {
        if self.sees(")") || function == "count" && self.is_any(1, ")") && self.eat("*") {
            return Ok(Vec::new());
        }
        if function == "extract" && self.is_any(1, "from") || UNIT_FIRST.contains(&function) && self.sees_unit() {
            self.at += 2;
        } else if function == "trim" && !self.is_any(1, ") , .") {
            self.eat_any("both leading trailing");
            self.eat("from");
        } else if !self.is_any(1, ") , .") {
            self.eat_any("distinct all");
        }
        let mut arguments = Vec::new();
        loop {
            self.at += if self.is_any(1, "=>") { 2 } else { 0 };
            let outer = self.lambda_parameters.len();
            self.lambda_head()?;
            arguments.push(match arguments.is_empty() {
                true if function == "position" => self.value()?,
                true => self.expression()?,
                false => self.argument()?,
            });
            self.lambda_parameters.truncate(outer);
            if self.eat("as") {
                self.data_type()?;
            } else if function == "struct" && self.sees_name(0) {
                self.name()?;
            }
            self.eat("ignore nulls");
            if !self.eat_any(", from for placing in") {
                return Ok(arguments);
            }
        }
    }

    fn sees_unit(&mut self) -> bool {
        let (start, mut commas) = (self.at, 0);
        while !self.sees(")") {
            commas += usize::from(self.sees(","));
            self.skip();
        }
        self.at = start;
        commas == 2 && self.is_any(1, ",")
    }

    fn lambda_head(&mut self) -> Parsed<()> {
        let parameters = if self.is_any(1, "->") {
            vec![self.name()?]
        } else if self.sees("(") && self.is_any(self.closers[self.at] - self.at + 1, "->") {
            self.bracketed(|parser| parser.list(Self::name))?
        } else {
            return Ok(());
        };
        self.lambda_parameters.extend(parameters.into_iter().map(|name| name.key));
        self.expect("->")
    }

    /// A window's name, or its definition.
    pub(super) fn window(&mut self, start: super::Span) -> Parsed<Window> {
        let (mut partition, mut whole) = (Vec::new(), false);
        if self.sees_name(0) || self.sees_name(1) && self.is_any(2, ")") {
            self.skip();
        } else {
            self.expect("(")?;
            if self.eat("partition by") || self.eat("distribute by") || self.eat("cluster by") {
                partition = self.deeper(|parser| parser.list(Self::expression))?;
            }
            whole = !(self.eat("order by") || self.eat("sort by"));
            if !whole {
                self.deeper(|parser| parser.list(Self::sort_key))?;
            }
            if self.eat_any("rows range") {
                whole = self.eat("between unbounded preceding and unbounded following");
                while !self.sees(")") {
                    // A frame's bounds are constants, so they name no column.
                    self.skip();
                }
            }
            self.expect(")")?;
        }
        Ok(Window { span: self.since(start), partition, whole })
    }

    pub(super) fn sort_key(&mut self) -> Parsed<Expr> {
        let key = self.expression()?;
        self.eat_any("asc desc");
        let _ = self.eat("nulls first") || self.eat("nulls last");
        Ok(key)
    }
}

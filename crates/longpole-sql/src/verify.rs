//! Which statements of two scripts may be run to compare them, and in what form. Nothing here writes.

use serde::Serialize;

use crate::repeatable::Doubt;
use crate::syntax::{self, Script, Statement, StatementKind, SyntaxError, line_of};

/// What to do for one statement.
#[derive(Debug, PartialEq, Serialize)]
pub struct Step {
    /// In the original.
    pub line: usize,
    /// The original query and the rewritten one. For a statement that writes, they are its source.
    pub queries: Option<[String; 2]>,
    /// The two differ.
    pub changed: bool,
    /// A `SET`, a `USE` or a temporary view, for later statements.
    pub setup: Option<String>,
    /// What makes the original differ from run to run.
    pub random: Option<String>,
    /// What makes it depend on the order of rows.
    pub ordered: Option<String>,
}

/// An error is about `rewritten`, or else about `original` if that cannot be read either.
pub fn steps(original: &str, rewritten: &str) -> Result<Vec<Step>, SyntaxError> {
    let (before, after) = (syntax::parse(original)?, syntax::parse(rewritten)?);
    let counts = [&before, &after].map(|script| script.statements.len());
    if counts[0] != counts[1] {
        let problem = format!("it has {} statements where the original has {}", counts[1], counts[0]);
        return Err(SyntaxError::at(rewritten, 0, problem));
    }
    let step = |(old, new): (&Statement, &Statement)| {
        let queries = source(&before, old).zip(source(&after, new)).map(<[String; 2]>::from);
        if queries.is_none() && old.span.of(original).split_whitespace().ne(new.span.of(rewritten).split_whitespace()) {
            return Err(SyntaxError::at(rewritten, new.span.start, "this differs from the original, and is no query"));
        }
        let doubts = before.doubts(old.span);
        let first = |is: fn(&&Doubt) -> bool| doubts.iter().find(is).map(|doubt| doubt.what().to_owned());
        Ok(Step {
            line: line_of(original, old.span.start),
            changed: queries.as_ref().is_some_and(|[old, new]| old != new),
            queries,
            setup: setup(&before, old),
            random: first(|doubt| matches!(doubt, Doubt::Random(_))),
            ordered: first(|doubt| matches!(doubt, Doubt::Order(_))),
        })
    };
    before.statements.iter().zip(&after.statements).map(step).collect()
}

fn source(script: &Script<'_>, statement: &Statement) -> Option<String> {
    let whole = (statement.kind == StatementKind::Query).then_some(statement.span);
    let query = whole.or(statement.query.map(|query| script.queries[query].span))?.of(script.text);
    Some(match statement.with {
        Some(with) => format!("{} SELECT * FROM ({query})", with.of(script.text)),
        None => query.to_owned(),
    })
}

fn setup(script: &Script<'_>, statement: &Statement) -> Option<String> {
    let text = statement.span.of(script.text);
    match statement.kind {
        StatementKind::Set | StatementKind::Use | StatementKind::TemporaryView => Some(text.to_owned()),
        StatementKind::Cache => {
            let name = statement.target[0].span.of(script.text);
            Some(format!("CREATE OR REPLACE TEMPORARY VIEW {name} AS {}", source(script, statement)?))
        }
        _ => None,
    }
}

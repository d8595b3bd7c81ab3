//! Reads Spark SQL for its structure and the exact place of each part, so that an edit can leave the rest as typed.
//!
//! A statement with syntax that is not known here is marked unread, and is never edited.

mod call;
mod cursor;
mod expression;
mod lexer;
mod query;
mod relation;
mod statement;
mod tree;

pub(crate) use cursor::Parser;
pub(crate) use lexer::{Token, TokenKind, tokens};
pub(crate) use tree::*;

/// Text that cannot be Spark SQL.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct SyntaxError {
    pub line: usize,
    pub problem: String,
}

impl SyntaxError {
    pub(crate) fn at(text: &str, offset: usize, problem: impl Into<String>) -> Self {
        Self { line: line_of(text, offset), problem: problem.into() }
    }
}

pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

pub(crate) fn parse(text: &str) -> Result<Script<'_>, SyntaxError> {
    Parser::new(text)?.script()
}

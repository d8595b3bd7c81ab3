//! Cuts text into tokens by Spark's rules for quotes, escapes and comments.

use super::{Span, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A keyword or a name, which may have a `${variable}` in it.
    Word,
    /// A name in backticks.
    Quoted,
    Text,
    Number,
    /// A whole `/*+ … */`.
    Hint,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

const LONG_SYMBOLS: [&str; 14] = ["<=>", ">>>", "<=", ">=", "<>", "!=", "==", "!<", "!>", "||", "::", "->", "=>", "|>"];

pub(crate) fn tokens(text: &str) -> Result<Vec<Token>, SyntaxError> {
    let (mut tokens, mut at) = (Vec::<Token>::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let unclosed = |what: &str| SyntaxError::at(text, at, format!("this {what} is never closed"));
        let after_dot = text[..at].ends_with('.');
        let (kind, length) = match first {
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            '-' if rest.starts_with("--") => (None, line_comment(rest)),
            '/' if rest.starts_with("/*") => {
                let length = block_comment(rest).ok_or_else(|| unclosed("comment"))?;
                (rest.starts_with("/*+").then_some(TokenKind::Hint), length)
            }
            '\'' | '"' => (Some(TokenKind::Text), string(rest).ok_or_else(|| unclosed("string"))?),
            'r' | 'R' if rest[1..].starts_with(['\'', '"']) => {
                (Some(TokenKind::Text), 3 + rest[2..].find(&rest[1..2]).ok_or_else(|| unclosed("string"))?)
            }
            '`' => (Some(TokenKind::Quoted), backticked(rest).ok_or_else(|| unclosed("backtick"))?),
            _ => match (number(rest).filter(|_| !after_dot), word(rest)) {
                (Some(length), word) if length >= word => (Some(TokenKind::Number), length),
                (_, 0) => {
                    let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                    (Some(TokenKind::Symbol), long.map_or(first.len_utf8(), |symbol| symbol.len()))
                }
                (_, length) => (Some(TokenKind::Word), length),
            },
        };
        tokens.extend(kind.map(|kind| Token { kind, span: Span { start: at, end: at + length } }));
        at += length;
    }
    Ok(tokens)
}

/// A backslash before a line feed carries the comment on to the next line.
fn line_comment(text: &str) -> usize {
    let ends = |&(at, end): &(usize, &str)| end == "\r" || !text[..at].ends_with('\\');
    text.match_indices(['\n', '\r']).find(ends).map_or(text.len(), |(at, _)| at)
}

/// Comments nest, but a hint inside one opens nothing.
fn block_comment(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.as_bytes().get(at..).filter(|rest| rest.len() >= 2)? {
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', rest @ ..] if rest.first() != Some(&b'+') => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

fn string(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while *bytes.get(at)? != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn backticked(text: &str) -> Option<usize> {
    let mut at = 0;
    while text[at..].starts_with('`') {
        at += 2 + text[at + 1..].find('`')?;
    }
    Some(at)
}

fn number(text: &str) -> Option<usize> {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(0);
    let mut end = if text[whole..].starts_with('.') { digits(whole + 1) } else { whole };
    if whole == 0 && end <= 1 {
        return None;
    }
    if text[end..].starts_with(['e', 'E']) {
        let sign = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        end = Some(digits(sign)).filter(|&exponent| exponent > sign).unwrap_or(end);
    }
    let suffix = word(&text[end..]);
    let typed = ["", "l", "s", "y", "d", "f", "bd"].iter().any(|it| it.eq_ignore_ascii_case(&text[end..end + suffix]));
    typed.then_some(end + suffix)
}

fn word(text: &str) -> usize {
    let mut at = 0;
    loop {
        at += text[at..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len() - at);
        let variable = text[at..].strip_prefix("${").and_then(|name| {
            name.find(|c: char| c == '}' || c == '$' || c.is_whitespace()).filter(|&end| name[end..].starts_with('}'))
        });
        match variable {
            Some(length) => at += length + 3,
            None => return at,
        }
    }
}

#[cfg(test)]
mod tests {
    fn cut(text: &str) -> Vec<&str> {
        super::tokens(text).unwrap().iter().map(|token| token.span.of(text)).collect()
    }

    #[test]
    fn quotes_and_comments_hide_what_is_in_them() {
        assert_eq!(cut(r"'a\';' r'b\' `c``;` -- ;"), [r"'a\';'", r"r'b\'", "`c``;`"]);
        assert_eq!(cut("a /* /* ; */ ; */ b /*+ HINT(x) */"), ["a", "b", "/*+ HINT(x) */"]);
        assert_eq!(cut("-- carried \\\n on\nc"), ["c"]);
    }

    #[test]
    fn numbers_are_told_from_names_that_begin_with_a_digit() {
        assert_eq!(cut("1.5e-3BD .5 7L 1st t.2nd"), ["1.5e-3BD", ".5", "7L", "1st", "t", ".", "2nd"]);
    }

    #[test]
    fn a_variable_is_part_of_its_word() {
        assert_eq!(cut("${env:DB}.sales_${day}_v2"), ["${env:DB}", ".", "sales_${day}_v2"]);
    }
}

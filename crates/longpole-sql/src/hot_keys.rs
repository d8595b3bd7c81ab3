//! Hot keys and table names, as the user gives them.

use std::fmt;
use std::str::FromStr;

use longpole_model::job_fix::HotKey;
use longpole_model::keys::KeyProfile;

use crate::syntax::{Name, Parser, TokenKind, tokens};

/// The parts of a name, in lower case.
#[derive(Clone, Debug, PartialEq)]
pub struct TableName(pub(crate) Vec<String>);

/// One value for each column of a key, as Spark casts it to a string. `None` is NULL.
pub type KeyValue = Vec<Option<String>>;

#[derive(Clone, Debug, PartialEq)]
pub struct HotKeys {
    pub table: TableName,
    /// In lower case.
    pub columns: Vec<String>,
    pub values: Vec<KeyValue>,
}

impl TableName {
    pub(crate) fn of(path: &[Name]) -> Self {
        Self(path.iter().map(|name| name.key.clone()).collect())
    }

    /// `orders`, `sales.orders` and `${db}.orders` may all be one table.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        let alike = |(a, b): (&String, &String)| a == b || a.contains("${") || b.contains("${");
        self.0.last().is_some_and(|last| Some(last) == other.0.last())
            && self.0.iter().rev().zip(other.0.iter().rev()).all(alike)
    }
}

impl FromStr for TableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parser = Parser::new(text).map_err(|error| error.problem)?;
        let path = parser.sees_name(0).then(|| parser.path().ok()).flatten().filter(|_| parser.kind(0).is_none());
        path.map(|path| Self::of(&path)).ok_or_else(|| format!("`{text}` is not a name; put odd ones in backticks"))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

impl HotKeys {
    /// The keys that a profile calls hot. One that does not say which are is taken to mean those over `HOT_SHARE`.
    pub fn of_profile(table: TableName, profile: &KeyProfile) -> Result<Self, String> {
        const HOT_SHARE: f64 = 0.05;
        let columns: Vec<_> = profile.columns.iter().map(|column| column.name.to_lowercase()).collect();
        if columns.is_empty() {
            return Err("it names no column; make it with `longpole keys --format json`".into());
        }
        if let Some(at) = profile.keys.iter().position(|key| key.values.len() != columns.len()) {
            return Err(format!("key {} does not have one value for each of its {} columns", at + 1, columns.len()));
        }
        let hot = profile.keys.iter().filter(|key| key.salts.map_or(key.share >= HOT_SHARE, |salts| salts > 1));
        Ok(Self { table, columns, values: hot.map(|key| key.values.clone()).collect() })
    }

    /// Each key as its columns and SQL literals, which are text to be cast to the column's type.
    pub fn literals(&self) -> impl Iterator<Item = HotKey> {
        let literal = |value: &Option<String>| value.as_deref().map_or_else(|| "NULL".to_owned(), quoted);
        self.values.iter().map(move |key| self.columns.iter().cloned().zip(key.iter().map(literal)).collect())
    }
}

/// `TABLE.COLUMN=VALUE`.
impl FromStr for HotKeys {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || "give TABLE.COLUMN=VALUE, such as orders.customer_id=42".to_owned();
        let equals = text.match_indices('=').find(|(at, _)| text[..*at].matches('`').count().is_multiple_of(2));
        let at = equals.ok_or_else(usage)?.0;
        let TableName(mut path) = text[..at].parse().map_err(|_| usage())?;
        let column = path.pop().filter(|_| !path.is_empty()).ok_or_else(usage)?;
        let value = literal(text[at + 1..].trim()).ok_or_else(|| {
            let example = format!("--hot \"{}='text'\"", &text[..at]);
            format!("the value is not a SQL literal or NULL. Text needs quotes that get past the shell: {example}")
        })?;
        Ok(Self { table: TableName(path), columns: vec![column], values: vec![vec![value]] })
    }
}

impl fmt::Display for HotKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.table, self.columns.join(","))
    }
}

/// A literal's value, as Spark casts it to a string.
fn literal(text: &str) -> Option<Option<String>> {
    let tokens = tokens(text).ok()?;
    let words: Vec<_> = tokens.iter().map(|token| (token.kind, token.span.of(text).to_lowercase())).collect();
    let words: Vec<_> = words.iter().map(|(kind, word)| (*kind, word.as_str())).collect();
    let number = |sign: &str, digits: &str| {
        let digits = digits.trim_end_matches(['l', 's', 'y', 'b', 'd', 'f']);
        let signed = format!("{sign}{digits}");
        signed.parse::<i128>().map_or(signed, |whole| whole.to_string())
    };
    let strings = |from: usize| {
        let parts = tokens[from..].iter().map(|it| (it.kind == TokenKind::Text).then(|| unquoted(it.span.of(text))));
        // Spark 3 would drop the quote of 'O''Neil', which is never what was meant.
        Some(parts.collect::<Option<Vec<_>>>()?.join("'"))
    };
    Some(Some(match words[..] {
        [(TokenKind::Word, "null")] => return Some(None),
        [(TokenKind::Word, truth @ ("true" | "false"))] => truth.to_owned(),
        [(TokenKind::Number, digits)] | [(_, "+"), (TokenKind::Number, digits)] => number("", digits),
        [(_, "-"), (TokenKind::Number, digits)] => number("-", digits),
        [(_, "date" | "timestamp" | "timestamp_ntz" | "timestamp_ltz"), (TokenKind::Text, _)] => strings(1)?,
        [(TokenKind::Text, _), ..] => strings(0)?,
        _ => return None,
    }))
}

fn unquoted(token: &str) -> String {
    if token.starts_with(['r', 'R']) {
        return token[2..token.len() - 1].to_owned();
    }
    let (mut text, mut rest) = (String::new(), &token[1..token.len() - 1]);
    while let Some((before, after)) = rest.split_once('\\') {
        let first = after.chars().next().unwrap_or('\\');
        let code = after.strip_prefix('u').and_then(|hex| u32::from_str_radix(hex.get(..4)?, 16).ok());
        let (escaped, length) = match (code.and_then(char::from_u32), first) {
            (Some(coded), _) => (coded, 5),
            (_, 'n') => ('\n', 1),
            (_, 'r') => ('\r', 1),
            (_, 't') => ('\t', 1),
            (_, '0') => ('\0', 1),
            _ => (first, first.len_utf8()),
        };
        text.push_str(before);
        text.extend(matches!(first, '%' | '_').then_some('\\').into_iter().chain([escaped]));
        rest = &after[length..];
    }
    text + rest
}

/// A string literal that holds `text` and nothing that Spark, or a terminal, would act on.
pub(crate) fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '\'' => format!("\\{c}"),
        _ if c == '$' && text.contains("${") || longpole_model::redact::printable(&c.to_string()) != c.to_string() => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

/// A name as it can stand in SQL.
pub(crate) fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

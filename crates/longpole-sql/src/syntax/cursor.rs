//! The parser's state, and its steps over single tokens.

use super::{Name, QueryId, Script, Span, SyntaxError, Token, TokenKind, tokens};

/// Brackets, subqueries and `CASE`s inside one another.
const MAX_DEPTH: usize = 100;

/// The token at which the syntax stopped being known.
pub(crate) struct Unknown(pub Span);
pub(crate) type Parsed<T> = Result<T, Unknown>;

pub(crate) struct Parser<'a> {
    pub(super) tokens: Vec<Token>,
    /// For each `(`, the index of its `)`.
    pub(super) closers: Vec<usize>,
    pub(super) at: usize,
    /// The end of the statement.
    pub(super) end: usize,
    depth: usize,
    pub(super) script: Script<'a>,
    /// The views and CTEs in scope, innermost last.
    pub(super) definitions: Vec<(Vec<String>, QueryId)>,
    pub(super) lambda_parameters: Vec<String>,
    pub(super) correlated: bool,
    /// For the select that is being read.
    pub(super) obstacle: Option<&'static str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self, SyntaxError> {
        let tokens = tokens(text)?;
        let (mut closers, mut open) = (vec![0; tokens.len()], Vec::new());
        let unclosed = |at: usize| SyntaxError::at(text, tokens[at].span.start, "this bracket is never closed");
        for (at, token) in tokens.iter().enumerate() {
            match (token.span.of(text), open.last().copied()) {
                ("(", _) => open.push(at),
                (")", Some(opener)) => (closers[opener], _) = (at, open.pop()),
                (")", None) => return Err(SyntaxError::at(text, token.span.start, "this bracket closes nothing")),
                (";", Some(opener)) => return Err(unclosed(opener)),
                _ => {}
            }
        }
        if let Some(&opener) = open.last() {
            return Err(unclosed(opener));
        }
        Ok(Self {
            end: tokens.len(),
            tokens,
            closers,
            at: 0,
            depth: 0,
            script: Script { text, ..Script::default() },
            definitions: Vec::new(),
            lambda_parameters: Vec::new(),
            correlated: false,
            obstacle: None,
        })
    }

    /// Moves to the next statement that is not empty.
    pub fn next_statement(&mut self, first: bool) -> bool {
        let is_semicolon = |at: &usize| self.tokens[*at].span.of(self.script.text) == ";";
        let start = (if first { 0 } else { self.end }..self.tokens.len()).find(|at| !is_semicolon(at));
        let Some(start) = start else { return false };
        let end = (start..self.tokens.len()).find(is_semicolon).unwrap_or(self.tokens.len());
        (self.at, self.end) = (start, end);
        true
    }

    pub fn kind(&self, ahead: usize) -> Option<TokenKind> {
        self.tokens[..self.end].get(self.at + ahead).map(|token| token.kind)
    }

    pub fn text(&self, ahead: usize) -> &'a str {
        self.tokens[..self.end].get(self.at + ahead).map_or("", |token| token.span.of(self.script.text))
    }

    /// Whether that token is one of `words`, which are parted by spaces.
    pub fn is_any(&self, ahead: usize, words: &str) -> bool {
        let text = self.text(ahead);
        words.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(text))
    }

    /// Whether the next tokens are `phrase`.
    pub fn sees(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(ahead, word)| word.eq_ignore_ascii_case(self.text(ahead)))
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        self.at += if seen { phrase.split(' ').count() } else { 0 };
        seen
    }

    pub fn eat_any(&mut self, words: &str) -> bool {
        let seen = self.is_any(0, words);
        self.at += usize::from(seen);
        seen
    }

    pub fn expect(&mut self, phrase: &str) -> Parsed<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unknown()) }
    }

    /// The next token, or the last at the end.
    pub fn here(&self) -> Span {
        self.tokens[self.at.min(self.end - 1)].span
    }

    pub fn unknown(&self) -> Unknown {
        Unknown(self.here())
    }

    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at - 1].span)
    }

    /// Passes one token, or one pair of brackets with all that is in it.
    pub fn skip(&mut self) {
        self.at = if self.sees("(") { self.closers[self.at] + 1 } else { self.end.min(self.at + 1) };
    }

    pub fn skip_brackets(&mut self) -> bool {
        let seen = self.sees("(");
        if seen {
            self.skip();
        }
        seen
    }

    pub fn sees_name(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Some(TokenKind::Word | TokenKind::Quoted))
    }

    pub fn name(&mut self) -> Parsed<Name> {
        if !self.sees_name(0) {
            return Err(self.unknown());
        }
        let (text, span) = (self.text(0), self.here());
        self.at += 1;
        let bare = text.strip_prefix('`').and_then(|text| text.strip_suffix('`')).unwrap_or(text);
        Ok(Name { key: bare.replace("``", "`").to_lowercase(), span })
    }

    /// Names joined by dots.
    pub fn path(&mut self) -> Parsed<Vec<Name>> {
        let mut path = vec![self.name()?];
        while self.sees_name(1) && self.eat(".") {
            path.push(self.name()?);
        }
        Ok(path)
    }

    pub fn list<T>(&mut self, mut one: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.eat(",") {
            all.push(one(self)?);
        }
        Ok(all)
    }

    pub fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let found = self.deeper(inside)?;
        self.expect(")")?;
        Ok(found)
    }

    pub(super) fn deeper<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.unknown());
        }
        self.depth += 1;
        let found = inside(self);
        self.depth -= 1;
        found
    }

    /// Passes a type, and gives its text in lower case.
    pub fn data_type(&mut self) -> Parsed<String> {
        let start = self.here();
        if self.name()?.key == "interval" {
            while self.eat_any("year month day hour minute second to") {}
        }
        let mut depth = 0;
        while (depth > 0 || self.sees("<")) && self.kind(0).is_some() && !self.sees(")") {
            depth += match self.text(0) {
                "<" => 1,
                closers @ (">" | ">>>") => -(closers.len() as i32),
                _ => 0,
            };
            self.skip();
        }
        self.skip_brackets();
        if self.eat("collate") {
            self.path()?;
        }
        Ok(self.since(start).of(self.script.text).to_lowercase())
    }
}

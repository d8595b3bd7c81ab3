//! Rewrites of Spark SQL: text edits, or a reasoned refusal. Knows nothing of logs or data files.

mod aggregate;
mod draft;
mod edit;
mod facts;
mod functions;
mod heat;
mod hot_keys;
mod join;
mod rebalance;
mod repeatable;
mod schema;
mod scope;
mod site;
mod syntax;
mod union;
pub mod verify;
mod window;

use longpole_model::redact::printable;
use longpole_model::rewrite::{Note, Rewrite};
use longpole_model::units::shorten;

use draft::Draft;
pub use facts::{DEFAULT_SALTS, Facts, SmallTable};
pub use hot_keys::{HotKeys, KeyValue, TableName};
pub use schema::Schema;
use scope::is_called;
use site::{Decision, MARK};
pub use syntax::SyntaxError;
use syntax::{Script, Statement, StatementKind};

/// With any of these on, Spark reads names or strings by other rules than those used here.
const OTHER_DIALECTS: [&str; 4] = [
    "spark.sql.caseSensitive",
    "spark.sql.parser.quotedRegexColumnNames",
    "spark.sql.parser.escapedStringLiterals",
    "spark.sql.ansi.doubleQuotedIdentifiers",
];

pub fn rewrite(text: &str, facts: &Facts) -> Result<Rewrite, SyntaxError> {
    let script = syntax::parse(text)?;
    if script.statements.is_empty() {
        return Err(SyntaxError::at(text, 0, "there is no SQL statement"));
    }
    let (facts, mut draft) = (&with_own_settings(facts, &script), Draft::new(text));
    for (at, statement) in script.statements.iter().enumerate() {
        if let Some(decision) = untouchable(&script, statement, facts) {
            draft.note(&decision);
            draft.frozen.insert(at);
        }
    }
    draft.apply(facts, rebalance::decide);
    draft.apply(facts, join::broadcast::decide);
    let relations = || script.selects.iter().flat_map(|select| &select.relations);
    let is_read = |name: &TableName| relations().any(|relation| is_called(relation, name));
    let mut remarks = Vec::new();
    for (at, hot) in facts.hot.iter().enumerate() {
        if hot.values.is_empty() {
            remarks.push(format!("The profile of {hot} has no hot key."));
            continue;
        }
        let rules = [window::decide, join::subquery::decide, join::decide, aggregate::decide];
        let spoke = draft.apply(facts, |site| rules.iter().flat_map(|rule| rule(site, at)).collect());
        let is_written = script.statements.iter().any(|it| hot.table.matches(&TableName::of(&it.target)));
        if !is_read(&hot.table) && !is_written {
            remarks.push(format!("Nothing that was read is called {}, so its hot keys are not used.", hot.table));
        } else if !spoke && draft.notes.is_empty() {
            remarks.push(format!("No join, window or GROUP BY is seen to use {hot} as its key."));
        }
    }
    let unread = facts.small.iter().filter(|small| small.logged_bytes.is_none() && !is_read(&small.name));
    remarks
        .extend(unread.map(|small| format!("Nothing that was read is called {}, so it is not broadcast.", small.name)));
    if draft.notes.is_empty() && remarks.is_empty() {
        remarks.push(
            "Nothing applies. Name the hot keys with --hot or --keys, or a small table in a join with --small.".into(),
        );
    }
    draft.notes.extend(remarks.iter().map(|it| Note { line: None, rewrite: None, reason: printable(it).into_owned() }));
    Ok(draft.finish())
}

/// The facts, with what the script's `SET` statements say.
fn with_own_settings(facts: &Facts, script: &Script<'_>) -> Facts {
    let mut facts = facts.clone();
    for statement in script.statements.iter().filter(|statement| statement.kind == StatementKind::Set) {
        let Some((key, value)) = statement.span.of(script.text)["set".len()..].split_once('=') else { continue };
        let [key, value] = [key, value].map(|text| text.trim().trim_matches(['`', '\'', '"']));
        // A dialect that any part of the script turns on counts for all of it.
        if !(OTHER_DIALECTS.contains(&key) && facts.setting_is(key, "true")) {
            facts.settings.0.insert(key.into(), value.into());
        }
    }
    facts
}

fn untouchable(script: &Script<'_>, statement: &Statement, facts: &Facts) -> Option<Decision> {
    let (span, text) = (statement.span, statement.span.of(script.text).to_lowercase());
    if let Some(token) = statement.unread {
        let word = shorten(token.of(script.text), 30);
        let word = if word.contains(['\'', '"']) { "a string".into() } else { format!("`{word}`") };
        return Some(Decision::keep(
            token,
            format!("The statement is left alone: its syntax at {word} is not known here."),
        ));
    }
    let reason = if ["merge", "update", "delete"].iter().any(|word| text.starts_with(word)) {
        "MERGE, UPDATE and DELETE are left alone. A source that is in a temporary view is rewritten.".into()
    } else if statement.query.is_none() {
        return None;
    } else if text.contains(&format!("{MARK}_")) || text.contains(&format!("/* {MARK}:")) {
        "The statement is left alone: it has been rewritten before. Start from the original.".into()
    } else {
        let dialect = OTHER_DIALECTS.iter().find(|key| facts.setting_is(key, "true"))?;
        format!("The statement is left alone: {dialect} is on, which changes how Spark reads it.")
    };
    Some(Decision::keep(span, reason))
}

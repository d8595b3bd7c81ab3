//! The columns of a plan, told apart from the literals that look like them.

use std::sync::LazyLock;

use longpole_model::describe::{columns, enclosed, split_arguments, without_ids};
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::pattern;

/// What Spark calls the subqueries that it numbers like columns.
const SUBQUERIES: [&str; 3] = ["subquery", "scalar-subquery", "dynamicpruning"];

pub fn is_delimiter(c: char) -> bool {
    " :,()[]{}<>=".contains(c)
}

/// What follows a column's `#`: the id, then a struct's fields or a watermark.
pub fn is_id(text: &str) -> bool {
    static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d+L?(?:(?:\.[a-zA-Z_]\w*)*|-T\d+ms)$"));
    ID.is_match(text.as_bytes())
}

#[derive(Default)]
pub struct Columns {
    with_ids: FxHashSet<String>,
    names: FxHashSet<String>,
}

impl Columns {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut with_ids, mut made, mut values) = (FxHashSet::default(), Vec::new(), FxHashSet::default());
        for text in texts.into_iter().filter_map(|text| text.split("PushedFilters").next()) {
            with_ids.extend(sure_columns(text).map(str::to_owned));
            made.extend(after(text, " AS ").flat_map(|rest| columns(first_word(rest))));
            values.extend(naming_values(text));
        }
        for column in made {
            let name = without_ids(column);
            // A pivot with several aggregates puts each one's name after the value.
            let mut stems = name.match_indices('_').map(|(at, _)| &name[..at]).chain([name.as_str()]);
            if stems.any(|stem| values.contains(stem)) {
                with_ids.remove(column);
            } else {
                with_ids.insert(column.to_owned());
            }
        }
        Self { names: with_ids.iter().map(|column| without_ids(column)).collect(), with_ids }
    }

    pub fn has(&self, word: &str) -> bool {
        let Some((name, id)) = word.split_once('#') else { return self.names.contains(word) };
        let is_known = columns(word).next().is_some_and(|it| word.starts_with(it) && self.with_ids.contains(it));
        is_id(id) && (is_known || SUBQUERIES.contains(&name))
    }

    pub fn are_in(&self, arguments: &str) -> bool {
        arguments.split(is_delimiter).any(|word| self.has(word))
    }
}

fn first_word(text: &str) -> &str {
    text.split(is_delimiter).next().unwrap_or_default()
}

/// What follows each `lead`.
fn after<'a>(text: &'a str, lead: &'static str) -> impl Iterator<Item = &'a str> {
    text.match_indices(lead).map(move |(at, _)| &text[at + lead.len()..])
}

/// A literal such as `order#4711` does not start an item of an operator's lists, or open a bracket other than `IN`'s.
fn sure_columns(text: &str) -> impl Iterator<Item = &str> {
    let lists = split_arguments(text).into_iter().filter_map(|argument| enclosed(argument, "["));
    let items = lists.chain(enclosed(text, "output=[")).flat_map(split_arguments);
    let opened = after(text, "(").filter(|rest| !text[..text.len() - rest.len()].ends_with(" IN ("));
    items.chain(opened).flat_map(|rest| columns(first_word(rest)))
}

/// The values after which Spark may name a column: a pivot's, and a literal that was given no name.
fn naming_values(text: &str) -> impl Iterator<Item = &str> {
    let arguments = text.match_indices("pivotfirst(").filter_map(|(at, lead)| enclosed(&text[at..], lead));
    let pivoted = arguments.flat_map(|arguments| split_arguments(arguments).into_iter().skip(2));
    let unnamed = text.match_indices(" AS ").filter_map(|(at, _)| text[..at].rsplit(is_delimiter).next());
    let compared = after(text, "= ").chain(after(text, "<=> ")).map(first_word);
    let values = pivoted.chain(unnamed).chain(compared).filter(|value| !value.contains('#') && *value != "END");
    values.flat_map(|value| value.split(|c: char| !c.is_alphanumeric() && c != '_')).filter(|word| !word.is_empty())
}

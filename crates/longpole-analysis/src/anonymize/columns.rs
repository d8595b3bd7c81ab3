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
    /// Those that are applied to a column somewhere in the plan.
    functions: FxHashSet<String>,
}

impl Columns {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut with_ids, mut made, mut values) = (FxHashSet::default(), Vec::new(), FxHashSet::default());
        let texts: Vec<_> = texts.into_iter().filter_map(|text| text.split("PushedFilters").next()).collect();
        // A range does not print the column that it makes.
        let has_range = texts.iter().any(|text| text.contains("Range ("));
        let is_of_range = |column: &&str| has_range && column.starts_with("id#") && column.ends_with('L');
        for text in &texts {
            with_ids.extend(sure_columns(text).chain(columns(text).filter(is_of_range)).map(str::to_owned));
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
        let names = with_ids.iter().map(|column| without_ids(column)).collect();
        let known = Self { names, with_ids, functions: FxHashSet::default() };
        let calls = texts.iter().flat_map(|text| brackets(text, "("));
        let functions =
            calls.filter(|(_, arguments)| known.are_in(arguments)).map(|(before, _)| last_word(before).into());
        Self { functions: functions.collect(), ..known }
    }

    pub fn has(&self, word: &str) -> bool {
        let Some((name, id)) = word.split_once('#') else { return self.names.contains(word) };
        let is_known = columns(word).next().is_some_and(|it| word.starts_with(it) && self.with_ids.contains(it));
        is_id(id) && (is_known || SUBQUERIES.contains(&name))
    }

    /// A bare name proves nothing: `Plan(id)` may be a literal.
    pub fn are_in(&self, arguments: &str) -> bool {
        arguments.split(is_delimiter).any(|word| word.contains('#') && self.has(word))
    }

    /// Spark repeats such a function without ids in the names that it makes, as in `sum(amount)#12`.
    pub fn are_given_to(&self, function: &str) -> bool {
        self.functions.contains(function)
    }
}

fn first_word(text: &str) -> &str {
    text.split(is_delimiter).next().unwrap_or_default()
}

fn last_word(text: &str) -> &str {
    text.rsplit(is_delimiter).next().unwrap_or_default()
}

/// The text before each such bracket, and the text within it.
fn brackets<'a>(text: &'a str, opening: &'static str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices(opening).filter_map(move |(at, _)| Some((&text[..at], enclosed(&text[at..], opening)?)))
}

/// What follows each `lead`.
fn after<'a>(text: &'a str, lead: &'static str) -> impl Iterator<Item = &'a str> {
    text.match_indices(lead).map(move |(at, _)| &text[at + lead.len()..])
}

/// Those that an operator lists, or tests for null. A literal such as `order#4711` may stand anywhere else.
fn sure_columns(text: &str) -> impl Iterator<Item = &str> {
    let firsts = split_arguments(text).into_iter().filter_map(|argument| brackets(argument, "[").next());
    let lists = firsts.filter(|(before, _)| !last_word(before).contains('#')).map(|(_, list)| list);
    let items = lists.chain(enclosed(text, "output=[")).chain(enclosed(text, "] [")).flat_map(split_arguments);
    let passed_on = items.filter(|item| !item[first_word(item).len()..].starts_with(" AS "));
    passed_on.chain(after(text, "isnotnull(")).flat_map(|rest| columns(first_word(rest)))
}

/// The values after which Spark may name a column: a pivot's, a map's key, and a literal that was given no name.
fn naming_values(text: &str) -> impl Iterator<Item = &str> {
    let arguments = text.match_indices("pivotfirst(").filter_map(|(at, lead)| enclosed(&text[at..], lead));
    let pivoted = arguments.flat_map(|arguments| split_arguments(arguments).into_iter().skip(2));
    let unnamed = text.match_indices(" AS ").map(|(at, _)| last_word(&text[..at]));
    let compared = after(text, "= ").chain(after(text, "<=> ")).map(first_word);
    let is_map = |before: &str| {
        last_word(before).contains('#') || (before.ends_with([']', ')']) && !before.ends_with(" paths)"))
    };
    let keys = brackets(text, "[").filter(move |(before, _)| is_map(before)).map(|(_, key)| key);
    let values =
        pivoted.chain(keys).chain(unnamed).chain(compared).filter(|value| !value.contains('#') && *value != "END");
    values.flat_map(|value| value.split(|c: char| !c.is_alphanumeric() && c != '_')).filter(|word| !word.is_empty())
}

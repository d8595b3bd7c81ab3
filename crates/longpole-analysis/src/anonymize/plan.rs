//! Spark prints literals without quotes, so a plan keeps only its columns, their functions and Spark's own words.

use std::ops::Range;
use std::sync::LazyLock;

use longpole_model::Operator;
use longpole_model::OperatorKind::{Coalesce, Limit, Python, QueryStage, Sort};
use longpole_model::describe::enclosed;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::aliases::Aliases;
use super::columns::{Columns, is_delimiter, is_id};
use super::{entries, pattern};

static WORDS: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| entries(include_str!("plan_words.txt")).flat_map(str::split_whitespace).collect());
/// Numbers that are Spark's and not the user's, and the kinds of class that Spark names in a plan.
static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?:\w+_)?count\(1\)|input\[\d+, |\d+ more fields?\b|\d+ paths\b|WholeStageCodegen \(\d+\)",
        r"|(?:plan_id=|id=#|limit=|splits=|numPartitions=)\d+\b|Execute \w+Command\b|[A-Z]\w+(?:FileIndex\b|Filters:))",
    ))
});
static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[a-zA-Z][\w+.-]*:/|/[^ ])[^ ,\])]*"));

/// Text that starts with the name of an operator or an operation.
pub fn operator(aliases: &mut Aliases, columns: &Columns, text: &str, operator: Option<&Operator>) -> String {
    let name = text.split(is_delimiter).next().unwrap_or_default();
    let is_name = name.trim_start_matches('!').chars().all(|c| c.is_ascii_alphanumeric());
    let from = if is_name && !PHRASE.is_match(text.as_bytes()) { name.len() } else { 0 };
    Reading { columns, text, operator }.rewrite(aliases, from)
}

pub fn expression(aliases: &mut Aliases, columns: &Columns, text: &str) -> String {
    Reading { columns, text, operator: None }.rewrite(aliases, 0)
}

struct Reading<'a> {
    columns: &'a Columns,
    text: &'a str,
    operator: Option<&'a Operator>,
}

impl Reading<'_> {
    /// Keeps the text before `from`. Unknown words with only spaces and colons between them share one alias.
    fn rewrite(&self, aliases: &mut Aliases, from: usize) -> String {
        let (text, table) = (self.text, self.operator.and_then(Operator::catalog_table));
        let mut shown = text[..from].to_owned();
        let mut unknown: Option<Range<usize>> = None;
        let mut at = from;
        while at < text.len() {
            let rest = &text[at..];
            let word = rest.split(is_delimiter).next().unwrap_or_default();
            let (length, known) = if word.is_empty() {
                (1, (unknown.is_none() || !rest.starts_with([' ', ':'])).then(|| rest[..1].to_owned()))
            } else if let Some(path) = PATH.find(rest.as_bytes()) {
                (path.end(), Some(aliases.path(&rest[path.range()])))
            } else if let Some(phrase) = PHRASE.find(rest.as_bytes()).filter(|_| !text[..at].ends_with("= ")) {
                (phrase.end(), Some(rest[phrase.range()].to_owned()))
            } else if let Some(table) = table.filter(|&table| word.trim_start_matches("spark_catalog.") == table) {
                (word.len(), Some(aliases.table(table)))
            } else {
                (word.len(), self.is_known(at, word).then(|| word.to_owned()))
            };
            match known {
                Some(known) => {
                    shown.extend(unknown.take().map(|it| aliases.value(&text[it.clone()]) + &text[it.end..at]));
                    shown.push_str(&known);
                }
                None if word.is_empty() => {}
                None => unknown = Some(unknown.map_or(at, |it| it.start)..at + length),
            }
            at += length;
        }
        shown.extend(unknown.map(|it| aliases.value(&text[it.clone()]) + &text[it.end..]));
        shown
    }

    fn is_known(&self, at: usize, word: &str) -> bool {
        let (before, after) = (&self.text[..at], &self.text[at + word.len()..]);
        if let Some(id) = word.strip_prefix('#') {
            // The name that Spark makes from an expression, as in `sum(amount)#12`.
            return before.ends_with(')') && is_id(id);
        }
        if word.parse::<u32>().is_ok() {
            return self.is_count(before, after);
        }
        let arguments = after.starts_with('(').then(|| enclosed(after, "(")).flatten();
        let fit_a_function = |arguments: &str| match arguments {
            "" => !before.ends_with("= "),
            _ => self.columns.are_in(arguments) || self.columns.are_given_to(word),
        };
        let is_function = word.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
            && arguments.is_some_and(fit_a_function);
        // In `state = OR` the word is a value, whatever else it means to Spark.
        let is_compared =
            before.ends_with("= ") && after.starts_with(')') && !["true", "false", "null"].contains(&word);
        let is_sign = word.len() <= 3 && word.chars().all(|c| "+-*/%!&|^~.…".contains(c));
        is_function || is_sign || self.columns.has(word) || (WORDS.contains(word) && !is_compared)
    }

    /// The number that ends a shuffle's partitioning, or the text of an operator whose last argument is a count.
    fn is_count(&self, before: &str, after: &str) -> bool {
        let partitioning = enclosed(self.text, "artitioning(").map(|inside| inside.as_bytes().as_ptr_range().end);
        let ends_in_count = |it: &Operator| matches!(it.kind, Coalesce | Limit | Python | QueryStage | Sort);
        partitioning == Some(after.as_ptr()) && after.starts_with(')')
            || (after.is_empty() && before.ends_with(' ') && self.operator.is_some_and(ends_in_count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCAN: &str = "FileScan parquet [id#1L,city#2,note#3,城市#4]";

    fn shown(text: &str) -> String {
        operator(&mut Aliases::default(), &Columns::of([SCAN, text]), text, None)
    }

    #[test]
    fn literals_go_and_columns_stay() {
        for (text, expected) in [
            ("Filter ((city#2 = New York) AND (id#1L > 4711))", "Filter ((city#2 = value_1) AND (id#1L > value_2))"),
            ("Filter (城市#4 = 北京)", "Filter (城市#4 = value_1)"),
            ("Filter (city#2 = OR)", "Filter (city#2 = value_1)"),
            ("Filter note#3 IN (order#4711,Acme(UK),a b)", "Filter note#3 IN (value_1,value_2(value_3),value_4)"),
            ("Filter (note#3 = Refund (order#1))", "Filter (note#3 = value_1 (value_2))"),
            ("Filter (note#3 = HIV(city))", "Filter (note#3 = value_1(city))"),
            ("Filter note#3 IN (Plan(id),b)", "Filter note#3 IN (value_1(id),value_2)"),
            ("Project [note#3[Key] AS Key#9]", "Project [note#3[value_1] AS value_2]"),
            ("Project [order#12 AS kind#9]", "Project [value_1 AS kind#9]"),
            ("Filter Contains(note#3, id=4711)", "Filter Contains(note#3, id=value_1)"),
            ("Project [id#1L, Paris AS Paris#9]", "Project [id#1L, value_1 AS value_2]"),
            (
                "Project [pivotfirst(city#2, id#1L, Peru)[0] AS Peru#9]",
                "Project [pivotfirst(city#2, id#1L, value_1)[value_2] AS value_3]",
            ),
            ("Filter Contains(note#3, Suite #12)", "Filter Contains(note#3, value_1)"),
            ("Filter (note#3 >= 2026-02-26 10:00:00)", "Filter (note#3 >= 0001-00-00)"),
            ("Scan PushedFilters: [In(note, [order#4711,x])]", "Scan PushedFilters: [In(note, [value_1,value_2])]"),
            ("Project [sum((id#1L * 0.07))#9 AS tax#10]", "Project [sum((id#1L * value_1))#9 AS tax#10]"),
            ("Exchange hashpartitioning(nvl(id#1L, 42), 200)", "Exchange hashpartitioning(nvl(id#1L, value_1), 200)"),
            (
                "Execute SaveCommand s3://acme/my data, Append",
                "Execute SaveCommand s3://folder_1/table_1 value_1, Append",
            ),
        ] {
            assert_eq!(shown(text), expected);
        }
    }

    #[test]
    fn what_the_rules_read_stays() {
        for text in [
            "SortMergeJoin(skew=true) [id#1L], [id#7L], LeftOuter",
            "HashAggregate(keys=[city#2], functions=[partial_count(1)])",
            "HashAggregate(keys=[], functions=[sum(id#1L)], output=[sum(id)#9L])",
            "Scan JDBCRelation [numPartitions=1] [day#7] PushedFilters: [Not(IsNull(day))]",
            "Exchange RoundRobinPartitioning(8), REPARTITION_BY_NUM, [plan_id=12]",
            "Project [monotonically_increasing_id() AS n#9L, ... 3 more fields]",
            "Window [rank(id#1L) AS r#9], [city#2], [id#1L ASC NULLS FIRST]",
        ] {
            assert_eq!(shown(text), text);
        }
    }
}

//! Reads `--where`: simple tests of one column each, joined by AND.

use std::sync::LazyLock;

use longpole_model::keys::{Condition, Test};
use regex::Regex;

const USAGE: &str = "give tests such as \"day >= 2026-02-01\", \"city IN ('a b', c)\" or \"id IS NOT NULL\", joined by \
    AND. For anything else, give a query as DATA, with --engine spark";

/// Quoted text, an operator or bracket, a bare word, or a stray character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|[<>!=]+|[(),]|[^ \t\r\n<>!=(),'"`]+|[^ \t\r\n]"#)
        .expect("the pattern is valid")
});

/// Without backticks or spaces around it.
pub fn column_name(name: &str) -> String {
    name.trim().replace('`', "")
}

pub fn parse(text: &str) -> Result<Vec<Condition>, &'static str> {
    let tokens: Vec<&str> = TOKEN.find_iter(text).map(|token| token.as_str()).collect();
    tokens.split(|token| token.eq_ignore_ascii_case("and")).map(|tokens| condition(tokens).ok_or(USAGE)).collect()
}

fn condition(tokens: &[&str]) -> Option<Condition> {
    let (column, rest) = tokens.split_first()?;
    let words: Vec<String> = rest.iter().map(|token| token.to_ascii_lowercase()).collect();
    let list =
        |from: usize| rest[from..rest.len() - 1].split(|&token| token == ",").map(literal).collect::<Option<_>>();
    let (test, values) = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["is", "null"] => (Test::IsNull, Vec::new()),
        ["is", "not", "null"] => (Test::IsNotNull, Vec::new()),
        ["in", "(", .., ")"] => (Test::In, list(2)?),
        ["not", "in", "(", .., ")"] => (Test::NotIn, list(3)?),
        [operator, ..] => (Test::of_operator(operator)?, vec![literal(&rest[1..])?]),
        [] => return None,
    };
    Some(Condition { column: column_name(column), test, values })
}

fn literal(tokens: &[&str]) -> Option<String> {
    match tokens {
        [kind, quoted] if ["date", "timestamp"].contains(&&*kind.to_ascii_lowercase()) => literal(&[quoted]),
        [token] if token.len() > 1 && token.starts_with(['\'', '"']) => {
            let quote = &token[..1];
            Some(token[1..token.len() - 1].replace(&quote.repeat(2), quote))
        }
        // `= NULL` is never true, and surely not meant.
        [word] if !word.eq_ignore_ascii_case("null") && !word.starts_with(|c| "<>!=(),'\"`".contains(c)) => {
            Some((*word).to_owned())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_simple_tests_and_refuses_all_else() {
        let read =
            |text| parse(text).map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>().join(" & ")).ok();
        assert_eq!(
            read("day>=DATE '2026-02-01' and `a b` <> 'it''s and'").unwrap(),
            "day >= 2026-02-01 & a b != it's and"
        );
        assert_eq!(read("城市 NOT IN (北京,'') AND id is null").unwrap(), "城市 NOT IN (北京, ) & id IS NULL");
        for bad in
            ["", "a", "a = 1 OR a = 2", "a = NULL", "a IN ()", "a = 'open", "year(a) = 1", "a LIKE 'x%'", "a=1,2"]
        {
            assert_eq!(read(bad), None, "{bad}");
        }
    }
}

//! Whatever the text, rewriting it ends, without a panic, in SQL that can be read back.

use std::sync::LazyLock;

use longpole_sql::{Facts, SmallTable};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use regex::Regex;

const SCHEMA: &str = include_str!("schema.sql");

/// The words and symbols of each case's query.
static QUERIES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let (query, word) = (
        Regex::new(r"(?s)-- options:.*?\n(.*?)-- becomes:").unwrap(),
        Regex::new(r"[\w.]+|'\w*'|/\*\+|\*/|\S").unwrap(),
    );
    let files: Vec<_> = crate::cases::files().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let queries = files.iter().flat_map(|text| query.captures_iter(text)).map(|found| found[1].to_owned());
    queries.chain([SCHEMA.to_owned()]).map(|it| word.find_iter(&it).map(|it| it.as_str().into()).collect()).collect()
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, failure_persistence: None, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn a_query_with_words_of_another_in_it(
        (own, other) in any::<(Index, Index)>(),
        splices in prop::collection::vec((any::<(Index, Index)>(), 0..3_usize, 0..6_usize), 1..3),
    ) {
        let (mut words, other) = (own.get(&QUERIES).clone(), other.get(&QUERIES));
        for ((at, from), cut, pasted) in splices {
            let at = at.index(words.len() + 1);
            words.splice(at..words.len().min(at + cut), other[from.index(other.len())..].iter().take(pasted).cloned());
        }
        let (text, mut facts) = (words.join(" "), Facts::default());
        let _ = facts.schema.read(if text.len() % 2 == 0 { &text } else { SCHEMA });
        facts.small.push(SmallTable { name: "codes".parse().unwrap(), logged_bytes: None });
        ["orders.k=1", "orders.k=NULL", "events.owner='x'"].iter().for_each(|hot| facts.add_hot(hot.parse().unwrap()));
        if let Ok(rewrite) = longpole_sql::rewrite(&text, &facts) {
            prop_assert!(rewrite.notes.iter().all(|note| !note.reason.contains("read back")), "{text}");
            prop_assert!(longpole_sql::verify::steps(&text, &rewrite.sql).is_ok(), "{text}");
        }
    }
}

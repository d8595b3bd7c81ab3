//! The 22 TPC-H queries, from the templates in the `tpchgen` crate.

use regex::Regex;
use serde_json::Value;

use crate::run::Folder;

fn rewritten(number: i32, options: &[&str]) -> (String, Value) {
    let template = tpchgen::q_and_a::queries::query(number).unwrap().replace(":s", "0");
    let query = Regex::new(":[0-9]+").unwrap().replace_all(&template, "1").into_owned();
    let report = Folder::new().with("q.sql", &query).json(&[&["rewrite", "q.sql"], options].concat()).exits(0);
    (query, report.document())
}

#[test]
fn all_are_read_and_come_back_unchanged_when_nothing_applies() {
    for number in 1..=22 {
        for options in [&[][..], &["--hot", "orders.o_clerk='Clerk#1'", "--small", "absent"]] {
            let (query, report) = rewritten(number, options);
            assert_eq!(report["sql"], query, "query {number}");
            assert!(!report["notes"].to_string().contains("syntax"), "query {number}: {}", report["notes"]);
        }
    }
}

#[test]
fn a_hot_key_is_fixed_where_the_text_tells_whose_columns_are_whose() {
    for (number, hot) in [(12, "lineitem.l_orderkey=1"), (14, "lineitem.l_partkey=1")] {
        let (_, report) = rewritten(number, &["--hot", hot]);

        assert_eq!(report["notes"][0]["rewrite"], "hot-keys-apart", "query {number}: {}", report["notes"]);
    }
}

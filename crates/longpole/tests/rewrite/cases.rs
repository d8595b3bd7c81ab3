//! The cases in `cases/*.sql`: a query, its options, what it becomes and why. `UPDATE_CASES=1` writes the last two.

use std::fs;
use std::path::{Path, PathBuf};

use crate::run::Folder;

const CASE: &str = "-- case: ";
const RESULT: &str = "-- becomes:\n";

/// A case as it should read. Its first two lines are its title and its options.
fn completed(case: &str) -> String {
    let given = case.split(RESULT).next().unwrap();
    let [_, options, query] = given.splitn(3, '\n').collect::<Vec<_>>()[..] else { panic!("{case} has no query") };
    let schema = include_str!("schema.sql");
    let folder =
        Folder::new().with("q.sql", query).with("schema.sql", schema).with("pair.json", include_str!("pair.json"));
    let options = options.strip_prefix("-- options:").unwrap().split_whitespace();
    let ran = folder.run(&["rewrite", "q.sql"].into_iter().chain(options).collect::<Vec<_>>()).exits(0);
    let reasons: String = ran.stderr.lines().map(|line| format!("-- {line}\n")).collect();
    let result = if ran.stdout == query { "" } else { &ran.stdout };
    format!("{CASE}{given}{RESULT}{result}{reasons}")
}

pub fn files() -> impl Iterator<Item = PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rewrite/cases");
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn every_case_gives_what_its_file_says() {
    assert!(files().count() > 0);
    for path in files() {
        let text = fs::read_to_string(&path).unwrap();
        let cases: Vec<_> = text.split(CASE).skip(1).map(|case| (case, completed(case))).collect();
        if std::env::var_os("UPDATE_CASES").is_some() {
            fs::write(&path, cases.into_iter().map(|(_, new)| new).collect::<Vec<_>>().join("\n")).unwrap();
            continue;
        }
        for (old, new) in cases {
            assert!(format!("{CASE}{old}").trim_end() == new.trim_end(), "{} should read:\n{new}", path.display());
        }
    }
}

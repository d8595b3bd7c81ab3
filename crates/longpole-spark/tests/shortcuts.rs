//! The fast path and the threads are for speed alone: neither changes what is read.

use std::io::Cursor;
use std::sync::LazyLock;

use longpole_model::Run;
use longpole_source::{Blob, Progress};
use longpole_spark::{Cores, Opened, shapes_agree};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

static LOGS: LazyLock<[String; 2]> = LazyLock::new(|| {
    let path = |version| format!("{}/../../fixtures/formats/{version}/plain", env!("CARGO_MANIFEST_DIR"));
    ["3.5.10", "4.3.0"].map(|version| std::fs::read_to_string(path(version)).unwrap())
});

static TASKS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    LOGS.iter().flat_map(|log| log.lines()).filter(|line| line.starts_with("{\"Event\":\"SparkListenerTask")).collect()
});

/// Parted by spaces. The one that starts with 5764 is the fast path's own first marker.
const PIECES: &str = r#"0 00 7 -1 -0 - 1.5 1e3 1e999 99999999999999999 999999999999999999 576460752303423488
    18446744073709551616 true false null "" "7" "00:00:01" "Success" "a\"b" "\u0041" "\x" "\ud800" "é" " \ , : [ ] { }
    [] {} [1] [{"ID":1}] ,"Stage\u0020ID":9 ,"Accumulables":[] ,"Event":"x""#;

fn piece() -> impl Strategy<Value = &'static str> {
    select(PIECES.split_whitespace().chain(["", " ", "\t", "\r", "\0"]).collect::<Vec<_>>())
}

/// `line` with a whole value replaced, or else a byte or none.
fn changed(line: &str, (at, whole_value, removed, piece): &(Index, bool, usize, &str)) -> String {
    let values: Vec<_> = line.match_indices("\":").map(|(at, _)| at + 2).collect();
    let from = if *whole_value { *at.get(&values) } else { line.floor_char_boundary(at.index(line.len())) };
    let length = if *whole_value { line[from..].find([',', '}']).unwrap_or(0) } else { *removed };
    [&line[..from], piece, &line[line.ceil_char_boundary(from + length)..]].concat()
}

fn read(text: &str, cores: usize) -> Vec<Run> {
    let log = longpole_spark::group(vec![Blob::stream("log", Cursor::new(text.to_owned()))]).remove(0);
    match longpole_spark::read(log, &Cores::new(cores), &Progress::default()).unwrap() {
        Opened::Runs(runs) => runs,
        Opened::Archive(_) | Opened::Other(_) => unreachable!("it is text"),
    }
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn the_fast_path_reads_recorded_logs_as_the_plain_parser_does() {
    assert!(LOGS.iter().all(|log| shapes_agree(log)));
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn the_fast_path_reads_mutated_lines_as_the_plain_parser_does(
        task: Index,
        changes in vec((any::<Index>(), any::<bool>(), 0..2_usize, piece()), 2..12),
    ) {
        let line = *task.get(&TASKS);
        // The first line teaches the shape that the others try: once as Spark wrote it, and once mutated itself.
        for first in [line.to_owned(), changed(line, &changes[0])] {
            let others = changes[1..].iter().map(|change| changed(&first, change));
            let text = [first.clone()].into_iter().chain(others).collect::<Vec<_>>().join("\n");
            prop_assert!(shapes_agree(&text), "{text}");
        }
    }
}

proptest! {
    #![proptest_config(config(6))]

    #[test]
    fn one_thread_and_several_give_the_same_runs(damage in vec((any::<Index>(), piece()), 0..40), cores in 2..=8_usize) {
        // Eight chunks, which end in other places as the damage moves them.
        let mut text = LOGS.concat().repeat(8);
        for (at, piece) in damage {
            text.insert_str(text.floor_char_boundary(at.index(text.len())), piece);
        }
        let runs = read(&text, 1);
        prop_assert!(runs.len() > 8);
        prop_assert!(runs == read(&text, cores));
    }
}

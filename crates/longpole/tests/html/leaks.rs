//! Looks in redacted reports for each real log's own hosts, users, paths and literals, read from its raw text.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use longpole_source::{Blob, Content, Progress};
use regex::bytes::{Regex, RegexBuilder};

use crate::redaction::every_report;
use crate::suite::{recorded, repository};
use crate::support::*;

/// In each, the first group is private.
static PRIVATE: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r#""(?:Host|spark\.driver\.host|User|user\.name)": ?"([^"]+)""#,
        r#"/(?:home|Users|user|usercache)/([\w.-]+)"#,
        r#"(?:Location|Name|description|simpleString|Description|Reason)":"[^"]*?[ \[:](/[\w.-]+/[\w.-]+)"#,
        r#"(?:s3a?|gs|hdfs|abfss?|spark|k8s)://([\w.-]+)"#,
        r#"#\d+L? [<>]?= ([\w .:-]+)\)"#,
        r#"(?:#\d+L? IN \(|pivotfirst\([^,]+, [^,]+, )([\w -]+),"#,
    ]
    .map(|source| RegexBuilder::new(source).unicode(false).build().unwrap())
});

/// Values in real logs that are also words of the reports.
const ALSO_OURS: [&str; 8] = ["spark", "hive", "user", "driver", "true", "false", "null", "hadoop"];

fn raw_text(blobs: Vec<Blob>, text: &mut Vec<u8>) {
    for blob in blobs {
        match blob.open(&Progress::default()) {
            // A damaged log gives what it can.
            Ok(Content::Text(mut log)) => drop(log.read_to_end(text)),
            Ok(Content::Archive(members)) => raw_text(members, text),
            Err(_) => {}
        }
    }
}

fn private_texts(log: &Path) -> BTreeSet<String> {
    let mut text = Vec::new();
    raw_text(longpole_source::list(log).unwrap(), &mut text);
    // Tasks that succeed are nearly all of a log, and name only hosts that other events name too.
    let text = String::from_utf8_lossy(&text);
    let lines =
        text.lines().filter(|line| !line.starts_with(r#"{"Event":"SparkListenerTask"#) || line.contains("Failure"));
    let found = lines.flat_map(|line| PRIVATE.iter().flat_map(move |pattern| pattern.captures_iter(line.as_bytes())));
    let found = found.map(|it| String::from_utf8_lossy(&it[1]).into_owned()).chain([log.display().to_string()]);
    // A short text or a small number would match by chance.
    found
        .filter(|it| it.len() >= if it.parse::<f64>().is_ok() { 7 } else { 4 } && !ALSO_OURS.contains(&it.as_str()))
        .collect()
}

/// Those of `private` that stand in a report as whole words.
fn shown<'a>(reports: &[String], private: &'a BTreeSet<String>) -> Vec<&'a String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let holds = |report: &str, text: &str| {
        let is_whole = |at: usize| !report[..at].ends_with(is_word) && !report[at + text.len()..].starts_with(is_word);
        report.match_indices(text).any(|(at, _)| text.starts_with('/') || is_whole(at))
    };
    let bodies = || reports.iter().map(|report| report.split_once("<body>").map_or(report.as_str(), |(_, body)| body));
    private.iter().filter(|text| bodies().any(|body| holds(body, text))).collect()
}

/// Gives the number of private texts that the page shows without `--redact`.
fn assert_no_leak(log: &Path, redacted: &[String]) -> usize {
    let private = private_texts(log);
    assert_eq!(shown(redacted, &private), Vec::<&String>::new(), "{log:?}");
    shown(&[diagnosis(log, &["--format", "html"])], &private).len()
}

fn diagnosis(log: &Path, options: &[&str]) -> String {
    Folder::new().run(&[&["diagnose", log.to_str().unwrap()], options].concat()).exits(0).stdout
}

#[test]
fn recorded_logs_leak_nothing() {
    let cases =
        ["unpruned-scan-slow", "task-failures-slow", "straggler-slow-executor-slow", "tpch-q3", "streaming-lag-slow"];
    for log in cases.map(recorded).iter().chain([&repository("examples/orders-join.zstd")]) {
        let redacted =
            every_report(&Folder::new().with("other", Log::healthy().text()), log.to_str().unwrap(), &["--redact"]);
        assert!(assert_no_leak(log, &redacted) > 0, "{log:?} has nothing to hide");
    }
}

#[test]
#[ignore = "needs the public logs in LONGPOLE_PUBLIC_LOGS"]
fn public_logs_and_the_whole_suite_leak_nothing() {
    let public = std::env::var_os("LONGPOLE_PUBLIC_LOGS").expect("LONGPOLE_PUBLIC_LOGS must name the logs' folder");
    let public = std::path::absolute(public).unwrap();
    let manifest = std::fs::read_to_string(public.join("manifest.tsv")).unwrap();
    let public = manifest.lines().skip(1).filter_map(|row| Some(public.join(row.split('\t').next()?)));
    let suite = std::fs::read_dir(repository("fixtures/suite")).unwrap().map(|entry| entry.unwrap().path());
    let logs: Vec<PathBuf> = public.chain(suite.filter(|log| log.to_string_lossy().contains("-slow-"))).collect();
    // These two formats hold every text that the others do.
    let redacted = |log| ["html", "json"].map(|format| diagnosis(log, &["--redact", "--format", format]));
    let hidden: usize = logs.iter().map(|log| assert_no_leak(log, &redacted(log))).sum();
    println!("{hidden} private texts hidden in {} logs", logs.len());
    assert!(hidden > 2 * logs.len());
}

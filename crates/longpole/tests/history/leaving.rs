//! Exporting and forgetting.

use std::time::SystemTime;

use super::support::{START, Value, assert_fields, column, json};
use super::{DAY_MS, Home, lasting, on_day};

#[test]
fn json_lines_hold_every_run_oldest_first() {
    let home = Home::with_days(&[10, 20]);
    home.add(&on_day(5, "=other", lasting(30)), &[]);
    let runs = |arguments| -> Value {
        home.text(arguments).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
    };
    assert_eq!(column(&runs(&["export"]), "job"), json!(["etl", "etl", "=other"]));
    assert_eq!(column(&runs(&["export", "etl"]), "duration_ms"), json!([10_000, 20_000]));
    let unknown = home.run(&["history", "export", "missing", "--format", "csv"]).refuses(&["no job `missing`"]);
    assert_eq!(unknown.stdout, "");
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    let home = Home::new();
    let names = [
        ("=SUM(A1:A9)", r#""'=SUM(A1:A9)""#),
        ("\t@cmd", r#""' @cmd""#),
        ("-2+3", r#""'-2+3""#),
        ("007", r#""'007""#),
        ("a;=b,\"c\"\nd", r#""a;=b,""c"" d""#),
    ];
    (0..).zip(names).for_each(|(day, (name, _))| drop(home.add(&on_day(day, name, lasting(10)), &["--job", "+etl"])));
    let csv = home.text(&["export", "--format", "csv"]);
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0].starts_with(r#""id","job","application_id","attempt","name","#) && lines.len() == 6, "{csv}");
    for (day, (_, cell)) in names.iter().enumerate() {
        let start = format!(r#"{},"'+etl","app-{day}","",{cell},"log","#, day + 1);
        assert!(lines[day + 1].starts_with(&start), "{start} in {csv}");
    }
}

#[test]
fn a_forgotten_job_leaves_no_trace() {
    let home = Home::with_days(&[10]);
    home.add(&on_day(1, "private-report", lasting(10)), &["--tag", "private-tag"]);
    home.run(&["history", "forget", "private-report_2024-01-02"]).refuses(&["no job"]);
    assert_eq!(home.text(&["forget", "private-report"]), "Forgot 1 run and 1 job.\n");
    assert_eq!(column(&home.json(&[])["jobs"], "name"), json!(["etl"]));
    assert!(!String::from_utf8_lossy(&std::fs::read(home.ledger()).unwrap()).contains("private-"));
}

#[test]
fn old_runs_are_forgotten_by_job_or_for_all() {
    let home = Home::with_days(&[10, 10]);
    let today = (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64 - START) / DAY_MS;
    home.add(&on_day(today - 5, "etl", lasting(30)), &[]);
    home.add(&on_day(3, "other", lasting(10)), &[]);
    for age in ["6m", "-3", "", "1.5"] {
        home.run(&["history", "forget", &format!("--older-than={age}")]).refuses(&["whole number of days"]);
    }
    home.run(&["history", "forget"]).exits(2);

    assert_fields(&home.json(&["forget", "etl", "--older-than", "30d"]), json!({"runs": 2, "jobs": 0}));
    assert_fields(&home.json(&[]), json!({"job_count": 2, "regressed_count": 0}));
    assert_fields(&home.json(&["forget", "--older-than", "30"]), json!({"runs": 1, "jobs": 1}));
    assert_fields(&home.json(&["forget", "--run", "3"]), json!({"runs": 1, "jobs": 1}));
    home.run(&["history", "forget", "--run", "3"]).refuses(&["no run `3`"]);
}

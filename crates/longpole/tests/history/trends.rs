//! The list of jobs, and one job's history.

use longpole_history::{Ledger, RunId};
use longpole_model::SettingChange;
use longpole_model::tuning::{Best, Measured, Outcome, Purpose, Trial};

use super::support::{Log, assert_fields, column, json};
use super::{Home, lasting, on_day, recorded};

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let flowing = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(phrases.iter().all(|phrase| flowing.contains(phrase)), "{phrases:?} in {text}");
}

#[test]
fn an_empty_ledger_says_how_to_start() {
    let home = Home::new();
    assert_says(&home.text(&[]), &["history add"]);
    assert_eq!(home.json(&[]), json!({"schema": 1, "job_count": 0, "regressed_count": 0, "jobs": []}));
    home.run(&["history", "etl"]).refuses(&["no job `etl`"]);
}

#[test]
fn a_regression_is_flagged_with_its_new_finding_and_listed_first() {
    let home = Home::with_days(&[10, 11, 10, 9, 10]);
    home.run(&["history", "--fail-on", "regression"]).exits(0);
    home.add(&on_day(5, "etl", Log::straggling()), &[]);
    home.add(&on_day(6, "later", lasting(10)), &[]);

    let history = home.json(&["etl"]);
    assert_eq!(column(&history["runs"], "regression"), json!([false, false, false, false, false, true]));
    let standing = json!({"verdict": "slower", "usual_ms": 10_000, "past_runs": 5, "new_rules": ["straggler"]});
    assert_fields(&history["latest"]["standing"], standing);
    assert_says(&home.text(&["etl"]), &["Run 6 regressed: 1 min 0 s is 6.0x its usual 10.0 s", "New: straggler"]);
    assert_says(&home.text(&["--limit", "1"]), &["2 jobs, 1 regressed", "etl 6 2023-11-19 22:13", "1 more"]);
    home.run(&["history", "etl", "--fail-on", "regression"]).exits(1);
    home.run(&["history", "later", "--fail-on", "regression"]).exits(0);
    assert_eq!(home.json(&["etl", "--limit", "1"])["runs"][0], history["runs"][5]);
}

#[test]
fn runs_count_by_when_they_ran_not_when_they_were_added() {
    let home = Home::new();
    home.add(&on_day(9, "etl", lasting(30)), &[]);
    assert_eq!(home.json(&[])["regressed_count"], 0);
    home.add(&on_day(1, "etl", lasting(10)), &[]);
    assert_fields(&home.json(&[])["jobs"][0]["latest"], json!({"id": 1, "regression": true}));
}

#[test]
fn a_larger_input_is_named() {
    let home = Home::with_days(&[10, 10, 10]);
    let doubled =
        lasting(20).edit("TaskEnd", |task| task["Task Metrics"]["Input Metrics"]["Records Read"] = json!(2000));
    home.add(&on_day(3, "etl", doubled), &[]);
    assert_fields(&home.json(&["etl"])["latest"]["standing"], json!({"verdict": "data-growth", "input_ratio": 2.0}));
    assert_says(&home.text(&["etl"]), &["The input grew 2.0x, which accounts for it."]);
}

#[test]
fn a_failure_is_a_regression_and_no_part_of_the_usual() {
    let home = Home::with_days(&[10]);
    home.add(&on_day(1, "etl", lasting(2).edit("ApplicationEnd", |end| end["ExitCode"] = json!(1))), &[]);
    assert_fields(&home.json(&["etl"])["latest"], json!({"ending": "failed", "regression": true}));
    home.add(&on_day(2, "etl", lasting(10)), &[]);
    assert_fields(&home.json(&["etl"])["latest"]["standing"], json!({"verdict": "within-noise", "past_runs": 1}));
}

#[test]
fn a_drift_is_a_trend() {
    let home = Home::with_days(&[100, 103, 106, 109, 112, 115, 118, 121]);
    assert_says(&home.text(&["etl"]), &["within noise", "Trend: slowing", "The input did not grow."]);
    assert_fields(&home.json(&["etl"])["trend"], json!({"earlier_ms": 104_500, "later_ms": 116_500}));
}

#[test]
fn a_tuned_job_shows_its_trials_and_lends_its_settings_to_similar_ones() {
    let home = Home::new();
    for (log, options) in [
        ("missed-broadcast-slow-4.3.0", &["--job", "tuned", "--tag", "sales"][..]),
        ("missed-broadcast-fixed-4.3.0", &["--job", "tuned"]),
        ("join-skew-no-aqe-slow-4.3.0", &["--job", "alike"]),
        ("group-by-key-slow-4.3.0", &["--job", "tagged", "--tag", "sales"]),
        ("reduce-by-key-healthy-4.3.0", &["--job", "unlike"]),
    ] {
        home.add(&recorded(log), options);
    }
    let settings = vec![SettingChange::Set { key: "spark.sql.autoBroadcastJoinThreshold".into(), value: "64m".into() }];
    let trial = Trial {
        purpose: Purpose::Change,
        rule: Some("missed-broadcast".into()),
        change: settings.clone(),
        predicted_ms: Some(13_000),
        measured: Some(Measured { duration_ms: 14_000, ..Measured::default() }),
        outcome: Outcome::Kept,
        ..Trial::default()
    };
    let ledger = Ledger::open(&home.ledger()).unwrap();
    ledger.add_trial("tuned", "series", &trial, Some(RunId(2))).unwrap();
    let rules = vec!["missed-broadcast".into(), "join-skew".into()];
    ledger.set_best("tuned", &Best { settings, rules, baseline_ms: 20_000, best_ms: 14_000 }).unwrap();

    let setting = "spark.sql.autoBroadcastJoinThreshold=64m";
    let row = format!("2 missed-broadcast 13.0 s 14.0 s kept {setting}");
    assert_says(&home.text(&["tuned"]), &[&row, "Best settings: from 20.0 s to 14.0 s"]);
    let tuned = home.json(&["tuned"]);
    assert_eq!((&tuned["best"]["settings"][0]["value"], &tuned["trials"][0]["run"]), (&json!("64m"), &json!(2)));
    assert_says(&home.text(&["alike"]), &["the same shape", "This job has join-skew now.", setting]);
    assert_says(&home.text(&["tagged"]), &["tuned (also tagged sales)", setting]);
    assert_eq!((&tuned["similar"], &home.json(&["unlike"])["similar"]), (&json!([]), &json!([])));
    assert_eq!(home.json(&["--tag", "sales"])["job_count"], 2);
}

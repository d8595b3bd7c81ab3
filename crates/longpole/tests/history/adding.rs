//! Which run a log is, and which job.

use super::support::{Log, Ran, assert_fields, column, fixture, json, pieces, plain};
use super::{Home, lasting, on_day, recorded};

fn renamed(log: &str, name: &str) -> String {
    let old = regex::Regex::new(r#""App Name":"[^"]*""#).unwrap();
    old.replace(log, format!(r#""App Name":"{name}""#)).into_owned()
}

#[test]
fn a_log_added_twice_is_added_once() {
    let home = Home::new();
    let first = home.add(&plain(), &[]);
    assert_fields(&first, json!({"id": 1, "addition": "new"}));
    let again = home.text(&["add", &fixture("formats/4.3.0/plain"), "--tag", "daily"]);
    assert!(again.contains("has it already, as run 1"), "{again}");
    assert_fields(&home.json(&[])["jobs"][0], json!({"name": first["job"], "run_count": 1, "tags": ["daily"]}));
    assert_eq!(home.add(&Log::healthy().text(), &[])["id"], 2);
}

#[test]
fn each_attempt_is_a_run() {
    let home = Home::new();
    let attempt = |number: &str| Log::healthy().edit("ApplicationStart", |it| it["App Attempt ID"] = json!(number));
    assert_eq!(["1", "2", "1"].map(|number| home.add(&attempt(number).text(), &[])["id"].clone()), [1, 2, 1]);
}

#[test]
fn a_finished_log_replaces_its_copy_in_progress_and_never_the_reverse() {
    let (home, log) = (Home::new(), renamed(&plain(), "pyspark-shell"));
    let early = &pieces(&log, 3)[0];
    let started = home.add(early, &["--tag", "daily"]);
    assert_eq!(home.json(&[])["jobs"][0]["latest"]["ending"], "unfinished");

    let finished = home.add(&log, &[]);
    assert_fields(&finished, json!({"id": 1, "addition": "updated"}));
    assert_ne!(finished["job"], started["job"]);
    assert_fields(&home.add(early, &[]), json!({"id": 1, "addition": "known", "job": finished["job"]}));
    let jobs = home.json(&[])["jobs"].clone();
    assert_eq!((column(&jobs, "run_count"), column(&jobs, "tags")), (json!([1]), json!([["daily"]])));
    assert_eq!(home.json(&["show", "1"])["applications"][0]["complete"], true);
}

#[test]
fn names_with_dates_and_run_ids_are_one_job() {
    let home = Home::new();
    let names = ["load-q1_2024-01-02", "load-q1_20240103T0300", "load-q1-run-77", "load-q2_2024-01-02"];
    (0..).zip(names).for_each(|(day, name)| drop(home.add(&on_day(day, name, lasting(10)), &[])));
    let jobs = home.json(&[])["jobs"].clone();
    assert_eq!((column(&jobs, "name"), column(&jobs, "run_count")), (json!(["load-q2", "load-q1"]), json!([1, 3])));
    assert_eq!(home.json(&[names[1]])["name"], "load-q1");
}

#[test]
fn a_default_name_is_replaced_by_what_the_run_does() {
    let home = Home::new();
    let job = |log: &str| home.add(&renamed(&recorded(log), "Databricks Shell"), &[])["job"].clone();
    // The fix changes the way of joining, and the plan with it.
    assert_eq!(job("missed-broadcast-slow-4.3.0"), job("missed-broadcast-fixed-4.3.0"));
    assert_eq!(job("too-many-partitions-rdd-slow-3.5.10"), job("too-many-partitions-rdd-fixed-3.5.10"));
    for other in ["tpch-q3-healthy-3.5.10", "tpch-q1-q6-healthy-3.5.10", "reduce-by-key-healthy-4.3.0"] {
        job(other);
    }
    assert_eq!(home.json(&[])["job_count"], 5);
}

#[test]
fn a_named_job_takes_the_run_and_keeps_it() {
    let (home, log) = (Home::new(), plain());
    home.add(&pieces(&log, 2)[0], &[]);
    assert_fields(&home.add(&pieces(&log, 3)[0], &["--job", "订单 2024-01-02"]), json!({"addition": "known"}));
    assert_fields(&home.add(&log, &[]), json!({"addition": "updated", "job": "订单 2024-01-02"}));
    assert_eq!(column(&home.json(&[])["jobs"], "run_count"), json!([1]));
    home.run(&["history", "add", "log", "--job", " "]).refuses(&["--job", "empty"]);
}

#[test]
fn one_bad_source_costs_no_other() {
    let home = Home::new();
    let ran = home.run(&["history", "add", "missing", &fixture("formats/4.3.0/plain")]).refuses(&["missing"]);
    assert!(ran.stdout.starts_with("Added run 1"), "{}", ran.stdout);
}

#[test]
fn a_logs_secrets_are_not_stored() {
    let home = Home::new();
    let log = lasting(10).set("spark.hadoop.fs.s3a.secret.key", "hunter22").set("spark.app.dsn", "hunter23");
    home.add(&on_day(0, "etl hunter22", log), &[]);
    let run = longpole_history::Ledger::open(&home.ledger()).unwrap().load_run(longpole_history::RunId(1)).unwrap();
    let stored = format!("{run:?}{}", String::from_utf8_lossy(&std::fs::read(home.ledger()).unwrap()));
    assert!(stored.contains("spark.app.dsn") && !stored.contains("hunter2"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_ledger_is_in_the_data_folder_and_private() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    let mut command = home.command(&["history", "add", &fixture("formats/4.3.0/plain")]);
    Ran::of(command.env("LONGPOLE_HOME", "").env_remove("XDG_DATA_HOME").env("HOME", home.0.path("user"))).exits(0);
    let folder = home.0.path("user/.local/share/longpole");
    let _in_use = longpole_history::Ledger::open(&folder.join("ledger.sqlite")).unwrap();
    let mode = |name: &str| folder.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "ledger.sqlite", "ledger.sqlite-wal"].map(mode), [0o700, 0o600, 0o600]);
}

#[test]
fn a_ledger_that_cannot_be_used_is_named() {
    let home = Home(super::Folder::new().with("home/ledger.sqlite", "notes\n".repeat(100)));
    home.run(&["history"]).refuses(&["ledger.sqlite", "not a ledger", "LONGPOLE_HOME"]);
}

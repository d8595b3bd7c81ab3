//! Many writers at once, and writers that are killed.

use std::collections::BTreeSet;
use std::process::{Child, Stdio};
use std::time::Duration;

use longpole_history::{Ledger, RunId};

use super::support::{Folder, Value, column, json};
use super::{Home, lasting, on_day};

/// With the logs of so many days in the folder `logs`.
fn with_logs(days: u64) -> Home {
    let write = |folder: Folder, day| folder.with(&format!("logs/app-{day}"), on_day(day, "etl", lasting(10)));
    Home((0..days).fold(Folder::new(), write))
}

fn start_adding(home: &Home) -> Child {
    home.command(&["history", "add", "logs", "--format", "json"]).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn writers_that_start_together_on_no_ledger_add_each_run_once() {
    let home = with_logs(20);
    let writers: Vec<Child> = (0..8).map(|_| start_adding(&home)).collect();
    let mut new = Vec::new();
    for writer in writers {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success());
        let runs = serde_json::from_slice::<Value>(&output.stdout).unwrap()["runs"].take();
        new.extend(
            runs.as_array().unwrap().iter().filter(|run| run["addition"] == "new").map(|run| run["id"].as_u64()),
        );
    }
    new.sort();
    assert_eq!(new, Vec::from_iter((1..=20).map(Some)));
    assert_eq!(column(&home.json(&[])["jobs"], "run_count"), json!([20]));
}

#[test]
fn a_killed_writer_loses_no_committed_run_and_leaves_no_half_of_one() {
    let home = with_logs(200);
    let stored =
        || BTreeSet::<RunId>::from_iter(Ledger::open(&home.ledger()).unwrap().latest_runs("etl", 999).unwrap());
    let mut kills = 0;
    for round in 1..=6 {
        let mut writer = start_adding(&home);
        let mut seen = stored();
        while seen.len() < round * 15 && writer.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
            seen = stored();
        }
        writer.kill().unwrap();
        kills += usize::from(!writer.wait().unwrap().success());

        let (after, ledger) = (stored(), Ledger::open(&home.ledger()).unwrap());
        assert!(seen.is_subset(&after));
        assert!(after.iter().all(|&id| ledger.load_run(id).unwrap().duration_ms() == 10_000));
        assert_eq!(ledger.history("etl", 1).unwrap().job.run_count as usize, after.len());
    }
    assert!(kills > 0, "every writer finished before it could be killed");
    home.text(&["add", "logs"]);
    assert_eq!(stored().len(), 200);
}

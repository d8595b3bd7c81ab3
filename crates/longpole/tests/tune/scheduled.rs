use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::stand_in::{StandIn, recorded};

const FEWER: &str = "spark.sql.shuffle.partitions=4 ";

fn job(changed_log: &str, after_change: &str) -> StandIn {
    StandIn::new(&[(FEWER, &recorded(changed_log), after_change), ("", &recorded("too-many-partitions-sql-slow"), "")])
}

/// Whether each of that many days' runs had the change.
fn days(spark: &StandIn, options: &str, count: usize) -> Vec<bool> {
    let before = spark.launches().len();
    for day in 0..count {
        spark.longpole(&format!("run {options} -- spark-submit job.py 2027-01-1{day}"));
    }
    spark.launches()[before..].iter().map(|launch| launch.contains(FEWER)).collect()
}

#[test]
fn output_and_status_pass_through_and_the_advice_follows() {
    let spark = StandIn::new(&[("", &recorded("too-many-partitions-sql-slow"), "printf 'a\\377'; echo b >&2; exit 7")]);
    let output = spark.longpole("run -- spark-submit job.py");
    assert_eq!((output.status.code(), &output.stdout[..], spark.launches().len()), (Some(7), &b"a\xff"[..], 1));
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.starts_with("b\nlongpole: ") && said.contains("history show 1"), "{said}");
    let said = job("tpch-q3-healthy", "").longpole("run -- spark-submit job.py").stderr;
    assert!(String::from_utf8_lossy(&said).contains("too-many-partitions"));
}

#[test]
fn no_fault_of_ours_stops_the_job() {
    for (file, content) in [
        ("home", "not a folder"),
        ("longpole.toml", "nonsense ="),
        ("spark-defaults.conf", "spark.eventLog.dir /no/such"),
    ] {
        let spark = job("too-many-partitions-sql-fixed", "");
        std::fs::write(spark.path(file), content).unwrap();
        let output = spark.longpole("run --explore -- spark-submit job.py");
        assert_eq!((output.status.code(), spark.launches()), (Some(0), vec!["job.py".to_owned()]), "{file}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("not recorded"));
    }
    let spark = job("too-many-partitions-sql-fixed", "");
    assert_eq!(spark.longpole("run -- sh -c 'exit 9'").status.code(), Some(9));
    assert_eq!(spark.longpole("run -- ./missing/spark-submit job.py").status.code(), Some(127));
}

#[test]
fn a_signal_reaches_the_job_and_comes_back() {
    let spark = StandIn::new(&[("", &recorded("tpch-q3-healthy"), "sleep 0.3; touch started; exec sleep 600")]);
    let mut running = spark.command("run -- spark-submit job.py").stderr(std::process::Stdio::null()).spawn().unwrap();
    spark.wait_for("started");
    Command::new("kill").arg(running.id().to_string()).status().unwrap();
    assert_eq!(running.wait().unwrap().signal(), Some(15));
}

#[test]
fn settings_change_only_when_asked() {
    let spark = job("too-many-partitions-sql-fixed", "");
    assert_eq!([days(&spark, "", 2), days(&spark, "--apply", 1)].concat(), [false; 3]);
    assert_eq!(days(&spark, "--explore", 2), [true; 2]);
    assert_eq!([days(&spark, "--apply", 1), days(&spark, "", 1)].concat(), [true, false]);
}

#[test]
fn what_tune_proved_is_applied() {
    let spark = job("too-many-partitions-sql-fixed", "");
    spark.tune("-- spark-submit job.py 2027-01-10");
    assert_eq!(days(&spark, "--apply", 2), [true; 2]);
}

#[test]
fn what_suited_one_command_is_held_back_from_another() {
    let slow = recorded("too-many-partitions-sql-slow");
    let seeded = slow.replace("\"simpleString\":\"Project [", "\"simpleString\":\"Project [rand(7), ");
    let fixed = recorded("too-many-partitions-sql-fixed");
    let spark = StandIn::new(&[("seeded.py", &seeded, ""), (FEWER, &fixed, ""), ("", &slow, "")]);
    spark.tune("-- spark-submit job.py");
    for (script, gets_them) in [("seeded.py", [false, false]), ("other.py", [false, true])] {
        let run = |_| {
            spark.longpole(&format!("run --apply --job regional-revenue -- spark-submit {script}"));
            spark.launches().last().unwrap().contains(FEWER)
        };
        assert_eq!(std::array::from_fn(run), gets_them, "{script}");
    }
}

#[test]
fn a_failure_that_the_log_does_not_show_is_recorded() {
    let spark = StandIn::new(&[("", &recorded("tpch-q3-healthy"), "exit 3")]);
    assert!(
        String::from_utf8_lossy(&spark.longpole("run -- spark-submit job.py").stderr).contains("exited with code 3")
    );
    assert!(String::from_utf8_lossy(&spark.longpole("history export").stdout).contains("\"ending\":\"failed\""));
}

#[test]
fn a_command_that_we_could_break_runs_as_it_was_given() {
    let spark = job("too-many-partitions-sql-fixed", "");
    spark.program("docker", "#!/bin/sh\nshift\nexec \"$@\"\n");
    for command in
        ["docker exec spark-submit", "env DEPLOY_MODE=cluster spark-submit", "spark-submit --properties-file /dev/null"]
    {
        assert!(spark.longpole(&format!("run -- {command} job.py")).status.success());
        assert!(!spark.launches().last().unwrap().contains("eventLog"), "{command}");
    }
}

#[test]
fn a_loss_is_rolled_back_and_not_tried_again() {
    for (log, afterwards) in [("too-many-partitions-sql-slow", ""), ("too-many-partitions-sql-fixed", "exit 1")] {
        assert_eq!(days(&job(log, afterwards), "--explore", 4), [false, true, false, false]);
    }
}

#[test]
fn settings_that_start_to_fail_are_dropped() {
    let spark = job("too-many-partitions-sql-fixed", "[ ! -e broken ]");
    assert_eq!(days(&spark, "--explore", 2), [false, true]);
    std::fs::write(spark.path("broken"), "").unwrap();
    assert_eq!(days(&spark, "--apply", 5), [true, false, true, false, false]);
}

#[test]
fn memory_is_not_lowered_unasked() {
    let lowers = |options: &str| {
        let spark = StandIn::new(&[("", &recorded("excess-memory-slow"), "")]);
        days(&spark, &format!("--explore --goal cost{options}"), 5);
        spark.launches().iter().any(|launch| launch.contains("spark.executor.memory=2g"))
    };
    assert!(!lowers("") && lowers(" --lower-memory"));
}

#[test]
fn a_scheduler_with_no_command_is_handed_its_next_settings() {
    let spark = job("too-many-partitions-sql-fixed", "");
    let next = |log: String, options: &str| {
        std::fs::write(spark.path("log"), log).unwrap();
        assert!(spark.longpole("history add log").status.success());
        let answer = spark.longpole(&format!("history conf regional-revenue {options}")).stdout;
        serde_json::from_slice::<serde_json::Value>(&answer).unwrap()
    };
    let slow = recorded("too-many-partitions-sql-slow");
    assert_eq!(next(slow.clone(), "")["conf"], serde_json::json!({}));
    let offered = next(slow, "--explore");
    assert_eq!(offered["trying"]["rule"], "too-many-partitions");

    let conf = offered["conf"].to_string();
    let rerun = recorded("too-many-partitions-sql-fixed")
        .replace("},\"Hadoop Properties\"", &format!(",{},\"Hadoop Properties\"", &conf[1..]));
    let proven = next(rerun, "");
    assert_eq!((&proven["conf"], &proven["trying"]), (&offered["conf"], &serde_json::Value::Null));
}

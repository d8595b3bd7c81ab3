//! Each rule on a job with that fault. The true rates are in workloads/flink/jobs/Jobs.java.

use longpole_flink::{Setting, lint};
use longpole_model::{Quantity, SettingChange, Severity, Version};

use crate::support::*;

fn each_version(name: &str, check: impl Fn(&longpole_model::Diagnosis)) {
    FLINKS.iter().for_each(|version| check(&diagnosis(version, name)));
}

fn recorded(version: &str) -> Vec<String> {
    let files = std::fs::read_dir(fixture(&format!("flink/{version}"))).unwrap();
    files.filter_map(|file| Some(file.unwrap().file_name().to_str()?.strip_suffix(".json.zst")?.to_owned())).collect()
}

#[test]
fn healthy_jobs_raise_nothing() {
    for version in FLINKS {
        let healthy: Vec<_> = recorded(version).into_iter().filter(|name| name.starts_with("healthy")).collect();
        assert!(healthy.len() >= 7);
        for name in healthy {
            let diagnosis = diagnosis(version, &name);
            assert_eq!(diagnosis.findings, [], "{version} {name}");
            assert!(diagnosis.dataflow.unwrap().measured_ms > Some(9000), "{version} {name}");
        }
    }
}

#[test]
fn every_fix_speaks_of_saved_state_and_sets_only_what_its_version_has() {
    let mut settings = 0;
    for version in FLINKS {
        for (name, claimed) in recorded(version).iter().flat_map(|name| [(name, version), (name, "1.18.1")]) {
            let diagnosis = edited(version, name, |replies| replies.0["/config"]["flink-version"] = json!(claimed));
            for fix in diagnosis.findings.iter().flat_map(|finding| &finding.fixes) {
                assert!(fix.saved_state.is_some(), "{name}: {}", fix.text);
                for change in &fix.settings {
                    let SettingChange::Set { key, value } = change.clone() else { panic!("{change:?}") };
                    assert!(longpole_flink::is_option(&key), "{key}");
                    assert_eq!(lint(&[Setting { key, value: Some(value), line: None }], Version::parse(claimed)), []);
                    settings += 1;
                }
            }
        }
    }
    assert!(settings > 40);
}

#[test]
fn the_bottleneck_is_named_and_sized_from_its_true_rate_and_the_lag() {
    each_version("bottleneck", |diagnosis| {
        let finding = first(diagnosis, "flink-bottleneck");
        assert_eq!(
            (finding.severity, &finding.operators[..]),
            (Severity::Critical, &["enrich -> out: Writer".to_owned()][..])
        );
        assert_near(number(finding, "true_rate_per_subtask"), 99.0);
        assert_near(number(finding, "demand_per_second"), 220.0);
        assert_eq!((advised(diagnosis), number(finding, "slots_needed")), (vec![1, 1, 4], 4.0));
        assert_near(
            number(finding, "catch_up_ms") / 1000.0,
            number(finding, "lag_records") / (4.0 * 97.0 / 1.06 - 220.0),
        );
        for phrase in ["chain of 2 operators", "waits on I/O", "async I/O", "lookup cache", "batches"] {
            assert!(words(finding).contains(phrase), "{phrase}");
        }
    });
}

#[test]
fn an_operator_that_would_be_the_next_bottleneck_is_raised_at_once() {
    each_version("two-bottlenecks", |diagnosis| {
        assert_eq!(first(diagnosis, "flink-bottleneck").operators, ["enrich -> out: Writer"]);
        assert_eq!(advised(diagnosis), [1, 3, 4]);
    });
}

#[test]
fn an_operator_that_computes_gets_no_async_io() {
    each_version("computing", |diagnosis| {
        let finding = first(diagnosis, "flink-bottleneck");
        assert_eq!(finding.operators, ["score"]);
        assert_ne!(evidence(finding, "waits_on_io"), &Quantity::Flag(true));
        assert!(!words(finding).contains("Wait less") && !words(finding).contains("is a chain"));
        // The sink is behind a forward edge.
        assert_eq!(advised(diagnosis)[1], advised(diagnosis)[2]);
    });
}

#[test]
fn without_lag_the_advice_is_a_lower_bound() {
    each_version("unknown-demand", |diagnosis| {
        let finding = first(diagnosis, "flink-bottleneck");
        assert_eq!(evidence(finding, "demand_is_lower_bound"), &Quantity::Flag(true));
        assert_eq!(evidence(finding, "catch_up_ms"), &Quantity::Unknown);
        assert!(finding.summary.contains("unknown") && finding.fixes[0].text.contains("lower bounds"));
        assert_eq!(advised(diagnosis), [1, 2]);
    });
}

#[test]
fn a_source_gets_no_more_subtasks_than_partitions() {
    let diagnosis = edited("2.3.0", "one-chain", |replies| {
        replies.replace("partition.2.currentOffset", "other.2");
        replies.replace("partition.3.currentOffset", "other.3");
    });
    assert_eq!(advised(&diagnosis), [2]);
    assert!(words(first(&diagnosis, "flink-bottleneck")).contains("rebalance()"));
}

#[test]
fn a_hot_key_gets_remedies_other_than_scaling() {
    for name in ["hot-key", "hot-counts"] {
        each_version(name, |diagnosis| {
            let finding = first(diagnosis, "flink-key-skew");
            assert_near(number(finding, "hot_key_share"), 0.6);
            assert!(!rules(diagnosis).contains(&"flink-bottleneck") && advised(diagnosis) == [1, 4]);
            assert!(words(finding).contains("autoscaler") && words(finding).contains("class HotKeyBuckets"));
            let survives: Vec<_> = finding.fixes.iter().map(|fix| fix.saved_state.as_ref().unwrap().survives).collect();
            assert_eq!(survives, [true, false]);
        });
    }
}

#[test]
fn a_hot_key_gets_the_remedies_that_fit_its_operator() {
    let described = |description: &'static str| {
        let edit = |replies: &mut Replies| replies.replace("\"enrich<br/>", &format!("\"{description}<br/>"));
        words(first(&edited("2.3.0", "hot-key", edit), "flink-key-skew"))
    };
    let distinct = described("[3]:GroupAggregate(groupBy=[page], select=[page, COUNT(DISTINCT u) AS n])");
    assert!(distinct.contains("mini-batch.enabled") && distinct.contains("distinct-agg.split.enabled"));
    assert!(!described("[3]:GroupAggregate(groupBy=[page], select=[page, COUNT(*) AS n])").contains("distinct-agg"));
    let join = described("Co-Keyed-Process");
    assert!(join.contains("broadcast state") && !join.contains("HotKeyBuckets"));
}

#[test]
fn uneven_and_too_few_partitions_are_the_source_s_fault() {
    each_version("uneven-partitions", |diagnosis| {
        assert_near(number(first(diagnosis, "flink-source-skew"), "heaviest_record_share"), 160.0 / 220.0);
        assert_eq!(rules(diagnosis), ["flink-source-skew"]);
    });
    each_version("few-partitions", |diagnosis| {
        let finding = first(diagnosis, "flink-source-skew");
        assert_eq!([number(finding, "partitions"), number(finding, "idle_subtasks")], [2.0, 2.0]);
        assert!(finding.fixes[0].text.contains("rebalance()"));
    });
}

#[test]
fn an_idle_partition_stalls_the_watermark_alone_or_beside_a_busy_one() {
    for name in ["idle-partition", "idle-beside-busy"] {
        each_version(name, |diagnosis| {
            let finding = first(diagnosis, "flink-stalled-watermark");
            assert_eq!(evidence(finding, "idle_partitions"), &Quantity::Words(vec!["events-1".to_owned()]));
            assert!(words(finding).contains("withIdleness"));
        });
    }
}

#[test]
fn an_idle_partition_is_harmless_without_event_time() {
    let diagnosis = edited("2.3.0", "idle-beside-busy", |replies| replies.replace("EventTime", "ProcessingTime"));
    assert_eq!(diagnosis.findings, []);
}

#[test]
fn checkpoints_slowed_by_backpressure_follow_their_bottleneck() {
    each_version("barriers-queue", |diagnosis| {
        assert_eq!(rules(diagnosis), ["flink-bottleneck", "flink-slow-checkpoints"]);
        let finding = &diagnosis.findings[1];
        assert_eq!(evidence(finding, "cause"), &Quantity::Word("backpressure".to_owned()));
        assert!(words(finding).contains("unaligned.enabled") && words(finding).contains("buffer-debloat"));
        assert!(!words(finding).contains("rocksdb"));
    });
}

#[test]
fn checkpoints_slowed_by_state_explain_the_busy_operator() {
    each_version("slow-snapshot", |diagnosis| {
        let finding = first(diagnosis, "flink-slow-checkpoints");
        assert_eq!(evidence(finding, "cause"), &Quantity::Word("state".to_owned()));
        assert_near(number(finding, "sync_ms"), 6000.0);
        assert!(words(finding).contains("rocksdb") && !words(finding).contains("unaligned"));
        assert_eq!(rules(diagnosis), ["flink-slow-checkpoints"]);
    });
}

#[test]
fn growing_heap_state_gets_a_time_and_state_in_rocksdb_does_not() {
    each_version("growing-state", |diagnosis| {
        let finding = first(diagnosis, "flink-state-growth");
        let growth = 50.0 * 8000.0 * 3600.0;
        assert_near(number(finding, "growth_bytes_per_hour"), growth);
        assert_near(number(finding, "full_at_latest_ms") / 3.6e6, number(finding, "heap_bytes") / growth);
    });
    let on_disk =
        edited("2.3.0", "growing-state", |it| it.replace("HashMapStateBackend", "EmbeddedRocksDBStateBackend"));
    assert_eq!(on_disk.findings, []);
}

#[test]
fn state_that_has_been_larger_is_not_growing() {
    let edit = |replies: &mut Replies| {
        replies.at("/checkpoints").for_each(|it| it["summary"]["state_size"]["max"] = json!(1 << 26))
    };
    assert_eq!(edited("2.3.0", "growing-state", edit).findings, []);
}

#[test]
fn a_restart_loop_is_named_with_its_cause_and_no_password() {
    each_version("restarts", |diagnosis| {
        let finding = first(diagnosis, "flink-restarts");
        assert_eq!((finding.severity, diagnosis.findings.len()), (Severity::Critical, 1));
        assert_eq!(finding.operators, ["store -> out: Writer"]);
        assert!(finding.summary.contains("IllegalStateException: Cannot reach") && !words(finding).contains(SECRET));
    });
}

#[test]
fn memory_is_told_apart_by_what_ran_out() {
    for (name, key) in
        [("out-of-memory", "process.size"), ("few-buffers", "network.min"), ("full-heap", "process.size")]
    {
        each_version(name, |diagnosis| {
            first(diagnosis, "flink-memory");
            assert_eq!(diagnosis.recommended[0].key, format!("taskmanager.memory.{key}"));
        });
    }
}

#[test]
fn idle_slots_are_counted() {
    each_version("overprovisioned", |diagnosis| {
        let finding = first(diagnosis, "flink-overprovisioned");
        assert_eq!([number(finding, "slots"), number(finding, "slots_needed")], [8.0, 1.0]);
        assert_eq!(diagnosis.recommended, []);
    });
}

#[test]
fn a_source_that_sleeps_in_its_reader_and_has_no_lag_is_no_bottleneck() {
    let diagnosis = edited("2.3.0", "healthy", |replies| {
        for counters in replies.subtasks("Source").map(|subtask| &mut subtask["metrics"]) {
            let idle_ms = std::mem::replace(&mut counters["accumulated-idle-time"], json!(0)).as_f64().unwrap();
            counters["accumulated-busy-time"] = json!(counters["accumulated-busy-time"].as_f64().unwrap() + idle_ms);
        }
    });
    assert_eq!((&diagnosis.findings[..], diagnosis.dataflow.unwrap().operators[0].busy_share), (&[][..], Some(1.0)));
}

#[test]
fn a_branch_s_demand_counts_what_still_queues_for_it() {
    for (name, demand) in [("side-output", 270.0), ("shared-stream", 200.0)] {
        each_version(name, |diagnosis| {
            let finding = first(diagnosis, "flink-bottleneck");
            assert_eq!(finding.operators, ["enrich -> out: Writer"]);
            assert_near(number(finding, "demand_per_second"), demand);
        });
    }
}

#[test]
fn a_missing_uid_is_found_behind_two_inputs() {
    each_version("union-without-uids", |diagnosis| {
        assert_eq!((rules(diagnosis), diagnosis.findings[0].operators.len()), (vec!["flink-missing-uid"], 3));
    });
}

#[test]
fn a_sql_operator_without_event_time_needs_no_watermark() {
    let grouped = |replies: &mut Replies| {
        replies.replace("Window(TumblingEventTimeWindows(5000), EventTimeTrigger,", "[3]:GroupAggregate(")
    };
    assert_eq!(rules(&edited("2.3.0", "idle-partition", grouped)), [""; 0]);
}

use serde_json::json;

use crate::support::{Folder, counts, longs, parquet};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/suite");

/// A recorded log, with its tables moved into the folder.
fn with_log(name: &str) -> Folder {
    let log = zstd::decode_all(std::fs::File::open(format!("{SUITE}/{name}.zstd")).unwrap()).unwrap();
    let folder = Folder::new();
    let moved = String::from_utf8(log).unwrap().replace("file:/data/", &format!("file:{}", folder.path("").display()));
    folder.with("log", moved)
}

/// Half of the rows have the hot key.
fn customers(hot: Option<i64>) -> Vec<u8> {
    parquet([("customer_id", longs((0..4000).map(|row| if row % 2 == 0 { hot } else { Some(row) })))])
}

#[test]
fn the_log_gives_the_data_columns_and_partitions() {
    let folder = with_log("join-skew-null-keys-slow-4.3.0").with("visits/a.parquet", customers(None));
    let profile = folder.keys("--log log --top 1");
    assert_eq!((counts(&profile).as_str(), &profile["keys"][0]["partition"]), ("NULL:2000", &json!(42 % 32)));
    assert_eq!((&profile["slow_task"]["explained"], &profile["slow_task"]["keys"]), (&json!(true), &json!([0])));
    let text = folder.run(&["keys", "--log", "log"]).exits(0).stdout;
    assert!(text.contains("These keys explain the slow task") && text.contains("because of the key NULL"), "{text}");
}

#[test]
fn keys_that_are_even_filtered_out_or_hot_elsewhere_explain_nothing() {
    // The join is inner, so its scan drops NULL keys; and without AQE the log names the slow partition.
    for hot in [None, Some(-5)] {
        let folder = with_log("join-skew-no-aqe-slow-4.3.0").with("copy/a.parquet", customers(hot));
        let profile = folder.keys("copy --log log");
        assert_eq!(profile["rows"], if hot.is_none() { 2000 } else { 4000 });
        let verdict = &profile["slow_task"];
        assert_eq!((&verdict["explained"], &verdict["partition_is_logged"]), (&json!(false), &json!(true)));
    }
}

#[test]
fn a_log_that_cannot_name_the_keys_says_why() {
    with_log("group-skew-rdd-slow-4.3.0").try_keys("--log log").refuses(&["RDDs", "give DATA and --by"]);
    with_log("etl-write-healthy-4.3.0").try_keys("--log log").refuses(&["no join-skew or group-skew finding"]);
    let folder = with_log("join-skew-no-aqe-slow-4.3.0");
    folder.try_keys("--log log").refuses(&["orders: no such file or folder on this machine"]);
    folder.try_keys("--log log --stage 99").refuses(&["the stages that do"]);
}

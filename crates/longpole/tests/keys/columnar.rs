use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch};
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use serde_json::json;

use crate::support::{Folder, counts, longs, parquet, parquet_with, strings};

#[test]
fn a_profile_has_the_contracts_fields_and_keeps_null_apart_from_the_empty_string() {
    let cities = [[Some("北京"); 60].as_slice(), &[None; 6], &[Some(""); 5], &[Some("hello"); 5], &[Some("NULL"); 4]];
    let folder = Folder::new().with("orders.parquet", parquet([("city", strings(cities.concat()))]));
    let profile = folder.keys("orders.parquet --by CITY --top 4");
    assert_eq!((&profile["schema"], &profile["rows"], &profile["distinct"]), (&json!(1), &json!(80), &json!(5)));
    assert_eq!(
        (&profile["table"], &profile["columns"]),
        (&json!("orders"), &json!([{"name": "city", "type": "string"}]))
    );
    let key = |value, count, partition, salts| json!({"values": [value], "count": count, "share": f64::from(count) / 80.0, "salts": salts, "partition": partition});
    let expected = [key(json!("北京"), 60, 185, 12), key(json!(null), 6, 42, 1), key(json!(""), 5, 172, 1)];
    assert_eq!(profile["keys"].as_array().unwrap()[..3], expected);
    assert_eq!(profile["partition_rows"][48], 5);

    let text = folder.run(&["keys", "orders.parquet", "--by", "city"]).exits(0).stdout;
    let names: Vec<_> = text.lines().skip(4).take(5).map(|line| line.rsplit(' ').next().unwrap()).collect();
    assert_eq!(names, ["北京", "NULL", "\"\"", "hello", "\"NULL\""]);
}

#[test]
fn even_keys_are_not_hot_however_few() {
    let folder = Folder::new().with("t.parquet", parquet([("k", longs((0..5000).map(|row| Some(row % 25))))]));
    let profile = folder.keys("t.parquet --by k");
    let salts: Vec<_> = profile["keys"].as_array().unwrap().iter().map(|key| key["salts"].as_u64().unwrap()).collect();
    assert_eq!(salts, [1; 25]);
}

#[test]
fn every_encoding_and_orc_give_the_true_counts() {
    // Runs and scattered values, with NULLs in runs and alone, so that pages of the two columns end at other rows.
    let number = |row: i64| match row / 3000 % 3 {
        0 => Some(row / 700),
        1 => (row % 7 != 0).then_some(row * row % 1201),
        _ => (row % 3000 > 1500).then_some(row % 3),
    };
    let name = |row: i64| number(row + 100).map(|number| format!("k{}", number % 300));
    let columns = || [("s", strings((0..20_000).map(name))), ("n", longs((0..20_000).map(number)))];
    let small = || WriterProperties::builder().set_data_page_size_limit(600).set_write_batch_size(37);
    let batch = RecordBatch::try_from_iter(columns()).unwrap();
    let mut orc = Vec::new();
    let mut writer =
        orc_rust::ArrowWriterBuilder::new(&mut orc, batch.schema()).with_stripe_byte_size(9000).try_build().unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    let files = [
        ("dictionary.parquet", parquet(columns())),
        ("plain.parquet", parquet_with(small().set_dictionary_enabled(false), columns())),
        ("fallback.parquet", parquet_with(small().set_dictionary_page_size_limit(500), columns())),
        (
            "groups.parquet",
            parquet_with(
                small().set_max_row_group_row_count(Some(1100)).set_compression(Compression::SNAPPY),
                columns(),
            ),
        ),
        ("v2.parquet", parquet_with(small().set_writer_version(WriterVersion::PARQUET_2_0), columns())),
        (
            "delta.parquet",
            parquet_with(
                small().set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_enabled(false),
                columns(),
            ),
        ),
        ("000000_0", orc),
    ];
    for (file, bytes) in files {
        let folder = Folder::new().with(file, bytes);
        for by in ["s", "n", "s,n"] {
            let mut truth = BTreeMap::<String, u64>::new();
            for row in 0..20_000 {
                let value = |column| if column == "s" { name(row) } else { number(row).map(|it| it.to_string()) };
                let key: Vec<_> = by.split(',').map(|column| value(column).unwrap_or("NULL".into())).collect();
                *truth.entry(key.join("/")).or_default() += 1;
            }
            let found = counts(&folder.keys(&format!("{file} --by {by} --top 20000")));
            let found = found.split(' ').map(|key| key.split_once(':').unwrap());
            let found: BTreeMap<_, _> = found.map(|(key, count)| (key.to_owned(), count.parse().unwrap())).collect();
            assert!(found == truth, "{file} by {by}");
        }
    }
}

#[test]
fn schemas_may_gain_and_widen_a_column() {
    let folder = Folder::new()
        .with("t/a.parquet", parquet([("other", longs([Some(1)]))]))
        .with("t/b.parquet", parquet([("id", Arc::new(Int32Array::from(vec![7, 7])))]))
        .with("t/c.parquet", parquet([("id", longs([Some(7)]))]));
    let profile = folder.keys("t --by id");
    assert_eq!((counts(&profile).as_str(), &profile["keys"][0]["partition"]), ("7:3 NULL:1", &json!(11)));

    let folder = folder.with("t/d.parquet", parquet([("id", strings([Some("7")]))]));
    folder.try_keys("t --by id").refuses(&["id is bigint in some files and string in others", "--cast"]);
    let profile = folder.keys("t --by id --cast id=int");
    assert_eq!((counts(&profile).as_str(), &profile["keys"][0]["partition"]), ("7:4 NULL:1", &json!(107)));
}

#[test]
fn a_missing_column_lists_the_near_matches() {
    let columns = ["amount", "customer_id", "customer_name"].map(|name| (name, longs([Some(1)])));
    let folder = Folder::new().with("t.parquet", parquet(columns));
    folder.try_keys("t.parquet --by customerId").refuses(&["did you mean customer_id, customer_name?", "are amount,"]);
    folder.try_keys("t.parquet --by amount --where amout>1").refuses(&["no column amout; did you mean amount?"]);
}

#[test]
fn a_damaged_file_is_named_and_never_crashes_or_hangs() {
    let whole = parquet([("k", strings((0..300).map(|row| (row % 9 > 0).then(|| format!("k{}", row % 20)))))]);
    let folder = Folder::new().with("t/a.parquet", &whole).with("t/b.parquet", &whole[..whole.len() - 9]);
    folder.try_keys("t --by k").refuses(&["t: b.parquet: it is not whole Parquet"]);
    for at in (0..whole.len()).step_by(5) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xa5;
        let ran = Folder::new().with("t.parquet", damaged).try_keys("t.parquet --by k");
        assert!(matches!(ran.status, Some(0 | 2)) && !ran.stderr.contains("panicked"), "byte {at}: {ran:?}");
    }
}

#[test]
fn a_sample_estimates_the_whole() {
    let keys = longs((0..100_000).map(|row| Some(if row % 2 == 0 { -1 } else { row })));
    let groups = WriterProperties::builder().set_max_row_group_row_count(Some(1000));
    let profile = Folder::new()
        .with("t.parquet", parquet_with(groups, [("k", keys)]))
        .keys("t.parquet --by k --top 1 --sample 10%");
    assert_eq!((counts(&profile).as_str(), &profile["sample"]), ("-1:50000", &json!(0.1)));
    assert_eq!((&profile["distinct"], &profile["distinct_is_exact"]), (&json!(5001), &json!(false)));
}

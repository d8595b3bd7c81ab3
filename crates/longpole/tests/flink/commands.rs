//! Every command and format, on archives.

use longpole_flink::{Change, predict};
use longpole_model::comparison::Verdict;

use crate::support::*;

const FORMATS: [&str; 5] = ["text", "json", "markdown", "conf", "html"];

fn with(names: &[&str]) -> Folder {
    names.iter().fold(Folder::new(), |folder, name| folder.with(name, archive("1.20.5", name)))
}

#[test]
fn a_folder_holds_archives_of_both_versions_beside_spark_logs() {
    let expected = [
        ("bottleneck", json!("flink-bottleneck")),
        ("finite", json!("flink-bottleneck")),
        ("hot-key", json!("flink-key-skew")),
        ("restarts", json!("flink-restarts")),
        ("out-of-memory", json!("flink-memory")),
        ("no-uids", json!("flink-missing-uid")),
        ("healthy", json!(null)),
        ("batch", json!(null)),
    ];
    let summary = json!({"archive": [{"path": "/applications/overview", "json": "{}"}]}).to_string();
    let mut folder = Folder::new().with("all/spark", plain()).with("all/applications/application-summary", summary);
    for (name, _) in &expected {
        folder = folder.with(&format!("all/{name}"), archive("1.20.5", name));
        folder = folder.with(&format!("all/applications/jobs/{name}.gz"), gzip(archive("2.3.0", name)));
    }
    let applications = folder.json(&["diagnose", "all", "--fail-on", "warning"]).exits(1).applications();
    assert_eq!(applications.len(), 2 * expected.len() + 1);
    for (name, rule) in expected {
        let firsts = applications.iter().filter(|it| it["name"] == name).map(|it| &it["findings"][0]["rule"]);
        assert_eq!(firsts.collect::<Vec<_>>(), [&rule; 2], "{name}");
    }
    assert_eq!(folder.json(&["diagnose", "all", "--name", "HOT-"]).applications().len(), 2);
    folder.run(&["diagnose", "all/applications/application-summary"]).refuses(&["holds no job"]);
}

#[test]
fn every_format_names_the_rule_and_no_secret() {
    let folder = with(&["bottleneck", "restarts"]);
    for format in FORMATS {
        let ran = folder.run(&["diagnose", "-v", "bottleneck", "restarts", "--format", format]).exits(0);
        assert!(ran.stdout.contains("flink-bottleneck") && !ran.stdout.contains(SECRET), "{format}");
        assert!(format == "conf" || ran.stdout.to_lowercase().replace('_', " ").contains("saved state"), "{format}");
    }
}

#[test]
fn the_recommended_options_pass_check() {
    let folder = with(&["bottleneck"]);
    folder.run(&["diagnose", "bottleneck", "--format", "conf", "-o", "config.yaml"]).exits(0);
    let checked = folder.json(&["check", "--flink-version", "1.20", "config.yaml"]).exits(0).document();
    assert!(checked["settings"].as_u64() > Some(0) && checked["findings"] == json!([]), "{checked}");
}

#[test]
fn redaction_hides_names_and_keeps_findings() {
    let folder = with(&["hot-key", "restarts", "healthy"]);
    let mut reports =
        Vec::from(FORMATS.map(|format| vec!["diagnose", "-v", "hot-key", "restarts", "--format", format]));
    reports.extend([vec!["predict", "hot-key"], vec!["compare", "healthy", "hot-key", "--format", "json"]]);
    for report in reports {
        let shown = folder.run(&[&report[..], &["--redact"]].concat()).exits(0).stdout;
        for name in ["enrich", "Source: orders", "example.com", "127.0.0.1", "hot-key", "store ->"] {
            assert!(!shown.contains(name), "{name} in {report:?}");
        }
    }
    let redacted = folder.json(&["diagnose", "--redact", "hot-key"]).application();
    assert_eq!(column(&redacted["findings"], "rule"), column(&folder.diagnose("hot-key")["findings"], "rule"));
}

#[test]
fn names_stay_text() {
    let archive = String::from_utf8(archive("2.3.0", "bottleneck")).unwrap();
    let folder = Folder::of(archive.replace("enrich", r"<img src=x>订单\\u001b[2J"));
    for format in ["text", "markdown", "html"] {
        let shown = folder.run(&["diagnose", "log", "--format", format]).exits(0).stdout;
        // Nothing is markup inside Markdown's fences.
        let shown: String = shown.split("```").step_by(2).collect();
        assert!(
            shown.contains("订单") && !shown.contains('\x1b') && shown.contains("<img") == (format == "text"),
            "{format}"
        );
    }
}

#[test]
fn a_cut_archive_is_refused() {
    let archive = archive("2.3.0", "healthy");
    Folder::of(&archive[..archive.len() / 2]).run(&["diagnose", "log"]).refuses(&["Flink archive is cut short"]);
}

#[test]
fn a_rule_can_be_ignored_and_explained() {
    let folder = with(&["no-uids"]).with("longpole.toml", "ignore = [\"flink-missing-uid\"]");
    assert_eq!(folder.diagnose("no-uids")["findings"], json!([]));
    assert!(folder.run(&["explain", "flink-missing-uid"]).exits(0).stdout.contains("setUidHash"));
}

#[test]
fn inspect_lists_operators_subtasks_and_checkpoints() {
    let folder = with(&["hot-key"]);
    let job = folder.inspect("hot-key");
    assert_fields(
        &job,
        json!({"engine": "flink", "version": null, "state": "CANCELED", "slots": 4, "state_backend": "hashmap"}),
    );
    assert_fields(&job["operators"][1], json!({"parallelism": 4, "inputs": [{"from": 0, "exchange": "hash"}]}));
    let text = folder.run(&["inspect", "-v", "hot-key"]).exits(0).stdout;
    assert!(text.contains("Subtasks of enrich") && text.contains("completed"), "{text}");
    folder.run(&["inspect", "hot-key", "--stage", "1"]).refuses(&["no stages"]);
}

#[test]
fn predict_scales_the_load_but_not_past_a_hot_key() {
    let at = |name, subtasks, scale| {
        let change = Change { parallelism: vec![(Some("enrich".to_owned()), subtasks)], input_scale: Some(scale) };
        let outlook = predict(&job_of(&recording("2.3.0", name)), "flink", &change).unwrap().predicted;
        (outlook.keeps_up, outlook.operators.last().unwrap().load.unwrap())
    };
    for (name, subtasks, scale, keeps_up, load) in
        [("bottleneck", 4, 1.0, true, 0.6), ("bottleneck", 4, 2.0, false, 1.2), ("hot-key", 64, 1.0, false, 1.57)]
    {
        assert_eq!(at(name, subtasks, scale).0, Some(keeps_up));
        assert_near(at(name, subtasks, scale).1, load);
    }
}

#[test]
fn predict_gives_a_curve_a_duration_and_clear_refusals() {
    let folder = with(&["healthy", "finite", "batch"]);
    let curve = folder.json(&["predict", "healthy"]).exits(0).document();
    assert_eq!((column(&curve["curve"], "slots")[1].clone(), &curve["predicted_ms"]), (json!(2), &json!(null)));
    let faster = folder.json(&["predict", "finite", "--conf", "parallelism.default=2"]).exits(0).document();
    assert_near(faster["observed_ms"].as_f64().unwrap() / faster["predicted_ms"].as_f64().unwrap(), 2.0);
    assert!(folder.run(&["predict", "healthy", "--format", "html"]).exits(0).stdout.contains("keeps up"));
    folder.run(&["predict", "healthy", "--parallelism", "nothing=2"]).refuses(&["no operator", "enrich"]);
    folder.run(&["predict", "healthy", "--parallelism", "enrich=200"]).refuses(&["maxParallelism of 128"]);
    folder.run(&["predict", "healthy", "--executors", "2"]).refuses(&["--executors is for Spark"]);
    folder.run(&["predict", "healthy", "finite"]).refuses(&["2 Flink jobs"]);
}

#[test]
fn compare_judges_a_stream_by_keeping_up_and_by_its_cost() {
    for (before, after, verdict) in [
        ("healthy", "bottleneck", Verdict::Slower),
        ("healthy-no-checkpoints", "bottleneck", Verdict::DataGrowth),
        ("bottleneck", "healthy", Verdict::Faster),
        ("healthy", "healthy", Verdict::WithinNoise),
        ("bottleneck", "two-bottlenecks", Verdict::Slower),
        ("healthy-windows", "healthy", Verdict::Slower),
        ("healthy", "restarts", Verdict::NewlyFails),
    ] {
        let sides = [("1.20.5", before), ("2.3.0", after)]
            .map(|(version, name)| [(job_of(&recording(version, name)), String::new())]);
        let contrast = longpole_flink::compare([&sides[0], &sides[1]], None, &[]).unwrap();
        assert_eq!(contrast.verdict, verdict, "{before} {after}: {}", contrast.reason);
    }
}

#[test]
fn compare_gates_on_a_regression_and_refuses_two_engines() {
    let folder = with(&["healthy", "bottleneck"]).with("spark", plain());
    let contrast = folder.json(&["compare", "--fail-on", "regression", "healthy", "bottleneck"]).exits(1).document();
    assert_eq!(contrast["new_findings"][0]["rule"], "flink-bottleneck");
    for format in ["text", "markdown", "html"] {
        let ran = folder.run(&["compare", "--fail-on", "regression", "bottleneck", "healthy", "--format", format]);
        assert!(ran.exits(0).stdout.contains("It now keeps up"), "{format}");
    }
    folder.run(&["compare", "spark", "healthy"]).refuses(&["cannot be compared"]);
}

#[test]
fn the_ledger_gives_back_the_same_report_and_holds_no_secret() {
    let folder = with(&["healthy", "restarts"]).with("spark", plain());
    let run = |arguments: &[&str]| {
        Ran::of(folder.command(arguments).args(["--format", "json"]).env("LONGPOLE_HOME", folder.path("home")))
    };
    run(&["history", "add", "--job", "orders", "healthy", "restarts"]).exits(0);
    assert!(run(&["history", "add", "spark", "healthy"]).exits(0).stdout.contains("known"));
    for name in ["healthy", "restarts"] {
        let direct = folder.diagnose(name);
        assert_eq!(run(&["history", "show", direct["id"].as_str().unwrap()]).application(), direct);
    }
    let [healthy_ms, restarts_ms] = ["healthy", "restarts"].map(|name| folder.diagnose(name)["started_ms"].as_i64());
    let verdict = if healthy_ms < restarts_ms { "newly-fails" } else { "no-longer-fails" };
    assert_eq!(run(&["compare", "--job", "orders"]).exits(0).document()["verdict"], verdict);
    let files =
        std::fs::read_dir(folder.path("home")).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    assert!(!String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).contains(SECRET));
}

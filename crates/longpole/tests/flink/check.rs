//! `check` on Flink's options.

use crate::support::*;

/// Each as `line severity problem`.
#[track_caller]
fn problems(text: &str, options: &[&str]) -> Vec<String> {
    let ran = Folder::of(text).json(&[&["check", "log"], options].concat()).exits(0);
    assert!(!ran.stdout.contains(SECRET));
    let line = |it: &Value| format!("{} {} {}", it["line"], it["severity"], it["evidence"]["problem"]).replace('"', "");
    ran.document()["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_sound_file_has_no_problem_nested_or_flat() {
    let nested = "taskmanager:\n  numberOfTaskSlots: 4\n  memory:\n    process:\n      size: 4 gb\n\
        execution.checkpointing:\n  interval: 3min\n  mode: exactly_once\nenv.java.opts.all: -Da=b: c\n";
    assert_eq!(problems(&nested.replace(": c", ""), &["--flink-version", "2.3"]), [""; 0]);
    let flat = format!(
        "env.java.opts.all: -Da=b: c\ns3.secret-key: {SECRET}\nmetrics.reporter.prom.port: 9249\nmy.job.topic: x\n\
         kubernetes.taskmanager.labels.team: data\nstate.backend: rocksdb\njobmanager.memory.process.size: ${{SIZE}}\n"
    );
    assert_eq!(problems(&flat, &[]), [""; 0]);
}

#[test]
fn an_option_is_judged_by_the_version() {
    let text = "execution.checkpointing.incremental: true\nstate.checkpoints.dir: s3://b\n\
        taskmanager.network.memory.buffers-per-channel: 2\n";
    let of = |version| problems(text, &["--flink-version", version]);
    assert_eq!(of("1.19"), ["1 warning too-new"]);
    assert_eq!(of("1.20"), ["2 info deprecated"]);
    assert_eq!(of("2.3"), ["3 warning removed", "2 info deprecated"]);
    assert!(
        Folder::of(text)
            .run(&["check", "log", "--flink-version", "1.18"])
            .stdout
            .contains("state.backend.incremental=true")
    );
}

#[test]
fn slips_bad_values_and_contradictions_are_found() {
    for (text, problem) in [
        ("taskmanager.numberOfTaskSlot: 4", "1 warning misspelt"),
        ("execution.checkpointing.intervall: 1 min", "1 warning misspelt"),
        ("taskmanager.memory.process.size: 1.5g", "1 critical bad-value"),
        ("execution.checkpointing.mode: exactly-once", "1 critical bad-value"),
        (&format!("parallelism.default: {SECRET}"), "1 critical bad-value"),
        ("taskmanager.memory.process.size: 4096", "1 critical magnitude"),
        ("execution.checkpointing.interval: 60", "1 warning magnitude"),
        ("parallelism.default: 100\npipeline.max-parallelism: 128", "1 warning contradiction"),
        ("parallelism.default: 200\npipeline.max-parallelism: 128", "1 critical contradiction"),
        ("state.backend.incremental: true\nstate.backend.type: hashmap", "1 warning contradiction"),
        ("table.exec.mini-batch.enabled: true", "1 warning contradiction"),
    ] {
        assert_eq!(problems(text, &[]), [problem], "{text}");
    }
}

#[test]
fn a_manifest_gives_its_own_version() {
    let manifest = "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nspec:\n  flinkVersion: v1_18\n  \
        flinkConfiguration:\n    job.autoscaler.enabled: \"true\"\n    execution.checkpointing.dir: s3://b\n";
    assert_eq!(problems(manifest, &[]), ["7 warning too-new"]);
}

#[test]
fn a_command_is_read_up_to_its_jar() {
    let command = ["bin/flink", "run", "-p", "9", "-Dpipeline.max-parallelism=8", "job.jar", "-Drest.port=none"];
    let ran = Folder::new().run(&[&["check", "--fail-on", "critical", "--"], &command[..]].concat()).exits(1);
    assert!(
        ran.stdout.contains("above the maximum") && ran.stdout.contains("1 problem in 2 settings"),
        "{}",
        ran.stdout
    );
}

//! `watch` and `serve`.

use std::fs::{self, File};
use std::process::Child;
use std::time::{Duration, Instant};

use longpole_remote::http::Request;
use longpole_remote::{Remote, Settings};

use crate::live::cluster;
use crate::server::{Response, Server};
use crate::support::*;

#[test]
fn watch_alerts_once_for_a_cause_and_clears_it_when_the_job_ends() {
    let [earlier, latest] = recording("2.3.0", "bottleneck");
    let mut cancelled = latest.clone();
    cancelled.replace("\"RUNNING\",", "\"CANCELED\",");
    let (flink, hook) = (cluster(vec![earlier, latest, cancelled], ""), Server::new(|_| Response::new(200, "")));
    let ran = Folder::new().json(&["watch", &flink.url, "--webhook", &hook.url]).exits(0);
    let events: Value = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(column(&events, "event"), json!(["progress", "alert", "progress", "cleared", "ended"]));
    assert_fields(&events[1], json!({"rule": "flink-bottleneck", "severity": "critical", "name": "bottleneck"}));
    assert_eq!((events[2]["basis"].as_str(), hook.count(|it| it.method == "POST")), (Some("samples"), 2));
    Folder::new().run(&["watch", &flink.url, "--max-stage-time", "1m", "--kill"]).refuses(&["no stages"]);
}

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[track_caller]
fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn serve_follows_a_folder_of_archives_and_a_cluster() {
    let flink = cluster(recording("2.3.0", "key-groups").into(), "");
    let folder = Folder::new().with("done/a", archive("1.20.5", "healthy")).with("done/b", archive("2.3.0", "hot-key"));
    let mut command = folder.command(&["serve", "done", &flink.url, "--listen=127.0.0.1:0"]);
    command.env("LONGPOLE_HOME", folder.path("home")).stderr(File::create(folder.path("said")).unwrap());
    let _serving = Serving(command.spawn().unwrap());
    let root = eventually(|| {
        let said = fs::read_to_string(folder.path("said")).unwrap();
        Some(said.split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
    });
    let client = Remote::new(Settings::default()).client(&root).unwrap();
    let get = |path: &str| {
        let bytes = eventually(|| client.send(&Request::get(format!("{root}{path}")), |mut it| it.bytes(1 << 24)).ok());
        String::from_utf8(bytes).unwrap()
    };
    for (path, phrase) in [
        ("api/run?id=key-groups", "\"basis\": \"samples\""),
        ("run?id=key-groups", "flink-key-groups"),
        ("run?id=hot-key", "Job graph"),
        ("job?name=hot-key", "flink-key-skew"),
        ("compare?before=healthy&after=hot-key", "no longer keeps up"),
    ] {
        assert!(get(path).contains(phrase), "{path}");
    }
    eventually(|| get("api/jobs").contains("flink-key-groups").then_some(()));
}

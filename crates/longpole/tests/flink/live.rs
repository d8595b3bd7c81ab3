//! The binary against a server on loopback that answers from a recording.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::server::{Request, Response, Server};
use crate::support::*;

/// As Flink does, it has no metrics until it is asked, and fresh ones only when it is asked ten seconds later.
pub fn cluster(moments: Vec<Replies>, prefix: &'static str) -> Server {
    let mut unfetched = moments[0].clone();
    unfetched.replace("-complete\":true", "-complete\":false");
    let refreshes = Mutex::new(Vec::<Instant>::new());
    Server::new(move |request: &Request| {
        let Some(path) = request.path.strip_prefix(prefix) else { return Response::new(404, "") };
        let mut refreshes = refreshes.lock().unwrap();
        let done = refreshes.iter().filter(|at| at.elapsed() > Duration::from_millis(100)).count();
        if path.contains("/metrics") && refreshes.last().is_none_or(|last| last.elapsed() > Duration::from_secs(10)) {
            refreshes.push(Instant::now());
        }
        let query = request.query.get("get").map(|names| format!("?get={names}")).unwrap_or_default();
        let replies = done.min(moments.len()).checked_sub(1).map_or(&unfetched, |at| &moments[at]);
        replies
            .answer(&format!("{path}{query}"))
            .map_or(Response::new(404, r#"{"errors":["Not found"]}"#), Response::json)
    })
}

#[test]
fn a_pasted_page_is_diagnosed_from_two_samples_within_15_seconds() {
    let recording = recording("2.3.0", "bottleneck");
    let (job, server) = (recording[0].job(), cluster(recording.into(), "/proxy/flink"));
    let (folder, started) = (Folder::new(), Instant::now());
    let url = format!("{}/proxy/flink/#/job/running/{job}/overview", server.url);
    let mut command = folder.command(&["diagnose", "--format", "json", &url]);
    let application = Ran::of(command.env("LONGPOLE_TOKEN", SECRET)).application();
    assert!(started.elapsed() < Duration::from_secs(15));
    let source = format!("{}/proxy/flink/jobs/{job}", server.url);
    assert_fields(
        &application,
        json!({"id": job, "engine": "flink", "version": "2.3.0", "complete": false, "basis": "samples", "source": source}),
    );
    assert_fields(
        &application["findings"][0],
        json!({"rule": "flink-bottleneck", "operators": ["enrich -> out: Writer"], "saving_ms": null}),
    );
    assert_eq!(column(&application["operators"], "advised_parallelism"), json!([1, 1, 4]));
    assert!(application["findings"][0].get("stages").is_none() && !application.to_string().contains(SECRET));
    assert_eq!(server.count(|it| it.method != "GET" || it.header("authorization") != format!("Bearer {SECRET}")), 0);
}

#[test]
fn a_young_job_gets_its_statement_without_the_wait() {
    let mut recording = recording("1.20.5", "bottleneck");
    recording[0].at(&recording[1].job()).for_each(|job| job["duration"] = json!(4000));
    let (server, started) = (cluster(recording.into(), ""), Instant::now());
    let ran = Folder::new().run(&["diagnose", "--fail-on", "warning", &server.url]).exits(0);
    assert!(ran.stdout.contains("too young") && started.elapsed() < Duration::from_secs(8), "{}", ran.stdout);
}

#[test]
fn what_cannot_be_read_is_named() {
    let [replies, _] = recording("2.3.0", "healthy");
    let serve = |edit: fn(&mut Replies)| {
        let mut replies = replies.clone();
        edit(&mut replies);
        cluster(vec![replies], "")
    };
    let refuses = |url: &str, phrase: &str| drop(Folder::new().run(&["diagnose", url]).refuses(&[phrase]));
    refuses(&format!("{}/#/job/{}", serve(|_| {}).url, "0".repeat(32)), "give its archive");
    refuses(&serve(|it| it.0["/jobs/overview"]["jobs"] = json!([])).url, "has no job");
    refuses(&serve(|it| it.0["/jobs/overview"]["jobs"][0]["jid"] = json!("../config")).url, "not what Flink sends");
    refuses(&serve(|it| it.at(&it.job()).for_each(|job| job["vertices"] = json!([job["vertices"][1]]))).url, "graph");
}

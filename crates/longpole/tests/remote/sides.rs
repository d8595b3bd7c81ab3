//! Which of a server's runs `compare` puts on each side.

use crate::support::*;

/// `quick-1` takes 10 s and `slow-2` a minute. `retried-3` was slow at its first attempt only.
fn server() -> Server {
    let served = |id, attempt, log: Log| {
        let log = log.edit("ApplicationStart", |it| (it["App ID"], it["App Attempt ID"]) = (json!(id), json!(attempt)));
        Served { attempt, ..Served::new(id, log.text()) }
    };
    let attempts = [
        served("quick-1", None, Log::healthy()),
        served("slow-2", None, Log::straggling()),
        served("retried-3", Some("9"), Log::straggling()),
        served("retried-3", Some("10"), Log::healthy()),
    ];
    Server::new(move |request| history(&attempts, request))
}

fn gate(arguments: &[&str]) -> Ran {
    let folder = Log::healthy().folder();
    run_in(&folder, &[], &[&["compare", "--fail-on", "regression", "--format", "json"], arguments].concat())
}

#[test]
fn two_applications_of_one_source_are_before_and_after() {
    let url = &server().url;
    for sources in [&[url.as_str()][..], &[url, url]] {
        gate(&[sources, &["--app", "quick-1", "--app", "slow-2"]].concat()).exits(1);
        gate(&[sources, &["--app", "slow-2", "--app", "quick-1"]].concat()).exits(0);
    }
    gate(&[url, "--app", "quick-1"]).refuses(&["--app BEFORE --app AFTER"]);
}

#[test]
fn a_choice_that_puts_a_run_on_both_sides_is_not_silent() {
    let url = &server().url;
    gate(&[url, url, "--name", "job"]).refuses(&["same runs on both sides"]);
    gate(&[url, &format!("{url}/api/v1"), "--app", "quick-1", "--app", "slow-2"]).refuses(&["same runs on both sides"]);
    let overlapping = gate(&[url, &format!("{url}/history/slow-2"), "--name", "job"]);
    assert!(overlapping.stderr.contains("slow-2 is on both sides"), "{overlapping:?}");
    assert_eq!(gate(&["log", "log", "--app", "app-1"]).exits(0).stderr, "");
}

#[test]
fn an_earlier_attempt_is_no_repeat_unless_it_is_named() {
    let retried = format!("{}/history/retried-3", server().url);
    let after = |ran: &Ran| ran.document()["after"]["runs"].as_array().unwrap().len();
    let whole = gate(&["log", &retried]).exits(0);
    assert!(whole.stderr.contains("left out attempt 9 of retried-3"), "{whole:?}");
    assert_eq!(after(&whole), 1);
    assert_eq!(after(&gate(&["--before", "log", "--after", &format!("{retried}/9"), &format!("{retried}/10")])), 2);
    gate(&["log", &format!("{retried}/9")]).exits(1);
}

//! The pages as files: what they hold, how large they are, and how the commands choose them.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;

use crate::suite::{recorded, repository};
use crate::support::*;

fn page(arguments: &[&str]) -> String {
    Folder::new().run(&[arguments, &["--format", "html"]].concat()).exits(0).stdout
}

fn log(name: &str) -> String {
    recorded(name).to_str().unwrap().to_owned()
}

fn found(page: &str, pattern: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(page).map(|it| it[1].to_owned()).collect()
}

#[track_caller]
fn assert_links_lead_somewhere(page: &str) {
    let ids = found(page, r#" id="([^"]+)""#);
    let distinct = BTreeSet::from_iter(&ids);
    assert_eq!(distinct.len(), ids.len(), "an id is used twice");
    for target in found(page, r#" href="([^"]+)""#).iter().filter(|&target| target != "data:,") {
        assert!(target.strip_prefix('#').is_some_and(|id| distinct.contains(&id.to_owned())), "{target}");
    }
}

#[test]
fn a_file_named_html_gets_a_page_unless_a_format_is_given() {
    let folder = Log::straggling().folder();
    for command in [&["diagnose", "log"][..], &["predict", "log"], &["compare", "log", "log"]] {
        let written = |options: &[&str]| {
            assert_eq!(folder.run(&[command, options].concat()).exits(0).stdout, "");
            fs::read_to_string(folder.path(options[1])).unwrap()
        };
        let printed = folder.run(&[command, &["--format", "html"]].concat()).stdout;
        assert!(printed.starts_with("<!DOCTYPE html>"));
        assert_eq!(written(&["--output", "report.HTML"]), printed);
        assert!(written(&["-o", "report.html", "--format", "json"]).starts_with('{'));
        assert!(!written(&["-o", "report.txt"]).contains(['\x1b', '{']));
    }
}

#[test]
fn an_unreadable_log_leaves_an_earlier_page_alone_and_is_named_beside_a_readable_one() {
    let folder = Log::healthy().folder().with("report.html", "earlier");
    folder.run(&["diagnose", "missing", "-o", "report.html"]).refuses(&["missing"]);
    assert_eq!(fs::read_to_string(folder.path("report.html")).unwrap(), "earlier");
    for command in [&["diagnose"][..], &["predict"], &["compare", "--before", "log", "--after"]] {
        let ran = folder.run(&[command, &["log", "missing", "--format", "html"]].concat()).exits(2);
        assert!(ran.stdout.contains("Could not read missing: no such file"), "{command:?}");
    }
}

#[test]
fn a_finding_links_to_its_stage_and_to_the_plan_that_marks_its_operator() {
    let page = page(&["diagnose", &log("join-skew-no-aqe-slow-4")]);
    assert!(page.contains(r##"<a href="#stage-4">Tasks of stage 4</a><a href="#query-2">Plan of query 2</a>"##));
    assert_eq!(found(&page, r#"operator culprit">.*?<summary>(.*?) <"#), ["SortMergeJoin on customer_id"]);
}

#[test]
fn every_recorded_log_gives_a_page_whose_links_lead_somewhere() {
    for name in fs::read_dir(repository("fixtures/suite")).unwrap().map(|entry| entry.unwrap().file_name()) {
        if let Some(name) = name.to_str().filter(|name| name.ends_with(".zstd") && !name.contains("-fixed-")) {
            assert_links_lead_somewhere(&page(&["diagnose", &log(name)]));
        }
    }
}

#[test]
fn a_folder_gives_charts_for_the_worst_and_findings_for_the_rest() {
    let logs = (1..=30).map(|at| (format!("logs/app-{at}"), Log::new().job(0, 100, &[at * 20_000, 2000, 2000, 2000])));
    let folder = logs.fold(Folder::new(), |folder, (name, log)| folder.with(&name, log.end(600_200).text()));
    let page = folder.run(&["diagnose", "logs", "--format", "html"]).exits(0).stdout;
    assert_links_lead_somewhere(&page);
    assert_eq!(found(&page, r#"id="app-(\d+)-verdict""#).len(), 30);
    assert_eq!(found(&page, r#"id="app-(\d+)-timeline""#), Vec::from_iter((1..=20).map(|at| at.to_string())));
}

#[test]
fn logs_with_little_in_them_give_pages() {
    let no_tasks = Log::new().start_job(0, 5).start_stage((0, 0), 5, 4);
    for log in
        [Log::new(), Log::new().end(0), no_tasks, Log::healthy().without("ExecutorAdded").without("ApplicationStart")]
    {
        assert_links_lead_somewhere(&log.folder().run(&["diagnose", "log", "--format", "html"]).exits(0).stdout);
    }
}

#[test]
fn a_deep_plan_is_cut_to_what_a_page_holds() {
    let page = Folder::of(log_with_plan_depth(900)).run(&["diagnose", "log", "--format", "html"]).exits(0).stdout;
    assert!(page.contains("Leaves out 600 minor operators."));
}

#[test]
fn a_prediction_says_all_that_its_text_does() {
    let log = log("too-few-executors-slow");
    let arguments = ["predict", &log, "--executors", "3", "--deadline", "40s", "--node", "16,64g"];
    let (text, page) = (Folder::new().run(&arguments).stdout, page(&arguments).to_lowercase());
    let said = found(&text, r"(?m)^(?:Knee:|Floor:|Deadline:|Shape:|Predicted:) (.*)");
    assert_eq!(said.len(), 5);
    for sentence in said.into_iter().chain(found(&text, r"(--num-executors.*)")) {
        assert!(page.contains(&sentence.to_lowercase()), "{sentence}");
    }
}

#[test]
fn a_comparison_gives_its_verdict_and_still_trips_the_gate() {
    let [before, after] = ["join-skew-no-aqe-fixed-4", "join-skew-no-aqe-slow-4"].map(log);
    let ran = Folder::new().run(&["compare", &before, &after, "--format", "html", "--fail-on", "regression"]).exits(1);
    assert!(found(&ran.stdout, r"<h1[^>]*>(.*?)</h1>")[0].ends_with("The largest cause: more skew."));
    assert_links_lead_somewhere(&ran.stdout);
}

#[test]
fn a_hole_in_the_log_is_not_drawn_as_the_drivers_time() {
    let start = Log::new().job(0, 100, &[9800; 4]);
    let first = start.text();
    let last = start.job(1, 60_000, &[9800; 4]).end(70_000).text().split_off(first.len());
    let page = |part: u32| {
        let folder = Folder::new().with("eventlog_v2_a/events_1_a", &first);
        let folder = folder.with(&format!("eventlog_v2_a/events_{part}_a"), &last);
        folder.run(&["diagnose", "eventlog_v2_a", "--format", "html"]).exits(0).stdout
    };
    let (whole, holed) = (page(2), page(3));
    assert!(whole.contains(r#","driver",0]"#) && !whole.contains("incomplete"));
    assert!(found(&holed, r#"class="headline">(.*?)<"#)[0].starts_with("The log is incomplete"));
    assert!(holed.contains("driver or missing events") && !holed.contains(r#","driver",0]"#));
}

#[test]
fn a_failed_stage_says_how_many_tasks_finished() {
    let log = Log::new().start_job(0, 0).start_stage((0, 0), 0, 200).end_stage((0, 0), 6500, Some("lost")).end(7000);
    assert!(log.folder().run(&["diagnose", "log", "--format", "html"]).stdout.contains("0 of 200 finished in 6.5 s"));
}

#[test]
fn a_prediction_of_sizes_leads_with_one_and_its_setting() {
    let folder = Log::new().job(0, 100, &[10_000; 64]).end(160_200).folder();
    for (options, headline, flag) in [
        (&[][..], "The knee is at", "knee"),
        (&["--deadline", "2m"], "The cheapest size within 2 min", "cheapest"),
        (&["--deadline", "1s"], "No size is sure", "knee"),
    ] {
        let command = [&["predict", "log"], options].concat();
        let executors = &folder.json(&command).document()["sizing"][flag]["shape"]["executors"];
        let page = folder.run(&[&command[..], &["--format", "html"]].concat()).stdout;
        let card = &found(&page, r#"id="verdict">(.*?)</section>"#)[0];
        assert!(card.contains(headline) && card.contains(&format!("--num-executors {executors} ")), "{card}");
        assert!(card.contains("data-copy"));
    }
}

#[test]
fn a_stored_run_has_a_page_with_its_charts() {
    let folder = Log::straggling().folder();
    let history = |arguments: &[&str]| {
        Ran::of(folder.command(&[&["history"], arguments].concat()).env("LONGPOLE_HOME", folder.path("home"))).exits(0)
    };
    history(&["add", "log"]);
    fs::remove_file(folder.path("log")).unwrap();
    let page = history(&["show", "app-1", "--format", "html"]).stdout;
    assert!(page.contains(r#"id="timeline""#) && page.contains(r#"id="stage-0""#));
    assert_links_lead_somewhere(&page);
}

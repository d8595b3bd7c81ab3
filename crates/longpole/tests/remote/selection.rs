//! `--app`, `--name` and the dates, on sources that keep no list.

use crate::support::*;

#[test]
fn local_logs_are_chosen_by_what_they_hold() {
    let folder = Folder::new().with("a", log_of("app-1", "Nightly")).with("b", log_of("app-2", "hourly"));
    for sources in [&["."][..], &["a", "b"]] {
        let chosen = |options: &[&str]| folder.json(&[&["diagnose"], sources, options].concat());
        assert_eq!(column(chosen(&["--name", "night"]), "id"), ["app-1"]);
        assert_eq!(column(chosen(&["--app", "app-2", "--since", "2020-01-01"]), "id"), ["app-2"]);
        chosen(&["--until", "2020-01-01"]).refuses(&["no application matches"]);
    }
}

#[test]
fn a_store_is_not_asked_for_logs_that_its_listing_rules_out() {
    let files =
        ["app-1", "app-2", "app-3"].iter().fold(Files::default(), |files, id| files.with(id, log_of(id, "job")));
    let store = Server::new(move |request| files.s3(request));
    let downloads = || store.count(|request| !request.header("range").is_empty());
    diagnose_s3(&store, &["s3://logs", "--since", "2030-01-02"]).refuses(&["no application matches"]);
    assert_eq!(downloads(), 0);
    assert_eq!(column(diagnose_s3(&store, &["s3://logs", "--app", "app-2"]), "id"), ["app-2"]);
    assert_eq!(downloads(), 1);
}

#[test]
fn a_log_that_is_not_named_for_its_application_is_still_found() {
    let files =
        Files::default().with("cluster/eventlog", log_of("app-1", "job")).with("app-10", log_of("app-10", "job"));
    let store = Server::new(move |request| files.s3(request));
    assert_eq!(column(diagnose_s3(&store, &["s3://logs", "--app", "app-1"]), "id"), ["app-1"]);
}

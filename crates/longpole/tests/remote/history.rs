//! A History Server's addresses, attempts and list.

use crate::support::*;

fn fleet() -> Server {
    let on_day = |day: i64, id, name| Served {
        name,
        started_ms: MARCH_MS + day * DAY_MS + 1000,
        ..Served::new(id, log_of(id, name))
    };
    let attempts = [
        Served { attempt: Some("1"), ..on_day(0, "application_1_1", "Nightly 北京") },
        Served { attempt: Some("2"), ..on_day(1, "application_1_1", "Nightly 北京") },
        on_day(2, "app-2", "hourly"),
        Served {
            completed: false,
            log: pieces(&log_of("app-3", "nightly"), 2).remove(0).into(),
            ..on_day(3, "app-3", "nightly")
        },
    ];
    Server::new(move |request| history(&attempts, request))
}

#[test]
fn any_page_behind_a_proxy_gives_the_files_report_without_a_replay() {
    let server = Server::new(|request| match request.path.strip_prefix("/gateway/history") {
        Some(path) => history(&[Served::new("app-1", skewed())], &Request { path: path.into(), ..request.clone() }),
        None => Response::new(404, ""),
    });
    let local = report(Folder::of(skewed()).diagnose("log"));
    assert_ne!(local["findings"], json!([]));
    for page in
        ["", "/", "/history/app-1/stages/stage/?id=1&attempt=0", "/history/app-1/1/", "/api/v1/applications/app-1/logs"]
    {
        let application = diagnose(&[], &[&format!("{}/gateway/history{page}", server.url)]).application();
        assert_eq!(application["source"], format!("{}/gateway/history/history/app-1", server.url));
        assert_eq!(report(application), local);
    }
    let harmless = ["/applications", "/applications/app-1", "/applications/app-1/logs"];
    assert_eq!(server.count(|request| !harmless.iter().any(|path| request.path.ends_with(path))), 0);
    diagnose(&[], &[&server.url]).refuses(&["404", "No History Server", "proxy"]);
}

#[test]
fn every_attempt_is_read_unless_one_is_named() {
    let server = fleet();
    let page = format!("{}/history/application_1_1", server.url);
    let [first, second] = [1, 2].map(|attempt| format!("{page}/{attempt}"));
    assert_eq!(column(diagnose(&[], &[&page]), "source"), [first.as_str(), &second]);
    assert_eq!(column(diagnose(&[], &[&format!("{first}/jobs/")]), "source"), [first.as_str()]);
    assert_eq!(column(diagnose(&[], &[&server.url, "--app", "application_1_1", "--attempt", "2"]), "source"), [second]);
    diagnose(&[], &[&format!("{page}/3")]).refuses(&["no attempt 3", "2, 1"]);
}

#[test]
fn only_the_chosen_logs_are_downloaded() {
    let server = fleet();
    let chosen = diagnose(&[], &[&server.url, "--name", "NIGHTLY", "--since", "2026-03-02"]);
    assert_eq!(column(chosen, "id"), ["app-3", "application_1_1"]);
    assert_eq!(server.count(|request| request.path.ends_with("/logs")), 2);
    diagnose(&[], &[&server.url, "--name", "weekly"]).refuses(&["no application matches"]);
    diagnose(&[], &[&server.url, "--app", "app-9"]).refuses(&["404", "unknown app", "app-9"]);
}

#[test]
fn the_list_is_filtered_and_downloads_nothing() {
    let server = fleet();
    let list = |options: &[&str]| run_in(&Folder::new(), &[], &[&["list", &server.url], options].concat());
    let ids = |options: &[&str]| column(list(&[options, &["--format", "json"]].concat()), "id");
    assert_eq!(ids(&["--name", "北京"]), ["application_1_1"; 2]);
    assert_eq!(ids(&["--since", "2026-03-03", "--until", "2026-03-03"]), ["app-2"]);
    assert_eq!(ids(&["--since", "2026-03-04T08:00+08:00"]), ["app-3"]);
    assert_eq!(ids(&["--since", "2026-03-04T08:00"]), [""; 0]);
    assert_eq!(ids(&["--since", "36500d"]).len(), 4);
    assert_eq!(
        list(&[]).exits(0).stdout,
        "3 applications
  id               attempt  started (UTC)       duration  name
  app-3                     2026-03-04 00:00  unfinished  nightly
  app-2                     2026-03-03 00:00  1 min 30 s  hourly
  application_1_1        2  2026-03-02 00:00  1 min 30 s  Nightly 北京
  application_1_1        1  2026-03-01 00:00  1 min 30 s  Nightly 北京

One report: longpole diagnose URL --app ID
"
    );
    assert_eq!(server.count(|request| request.path != "/api/v1/applications"), 0);
    list(&["--since", "03/04/2026"]).refuses(&["2026-03-01"]);
}

#[test]
fn a_listed_name_is_cleaned() {
    let name = "load password=dummy-hunter2 \x1b[2J";
    let server = Server::new(move |request| history(&[Served { name, ..Served::new("app-1", "") }], request));
    let listed = run_in(&Folder::new(), &[], &["list", &server.url]).exits(0).stdout;
    assert!(listed.contains("load password=*** \u{fffd}[2J"), "{listed}");
}

#[test]
fn every_command_takes_a_url() {
    let server = fleet();
    let [one, other] = ["app-2", "application_1_1/2"].map(|id| format!("{}/history/{id}", server.url));
    for command in [&["inspect", &one][..], &["predict", &one, "--executors", "2"], &["compare", &one, &other]] {
        assert_eq!(
            run_in(&Folder::new(), &[], &[command, &["--format", "json"]].concat()).exits(0).document()["schema"],
            1
        );
    }
}

#[test]
fn many_sources_that_hold_archives_do_not_wait_for_each_other() {
    let archive = zip(&[("a", log_of("app-1", "a").as_bytes()), ("b", log_of("app-2", "b").as_bytes())]);
    let server = Server::new(move |request| Files::of(archive.clone()).s3(request));
    let sources = [&["--endpoint", &server.url][..], &["s3://logs/log"; 6]].concat();
    let one_thread = [&AWS_KEYS[..], &[("RAYON_NUM_THREADS", "1")]].concat();
    assert_eq!(diagnose(&one_thread, &sources).exits(0).applications().len(), 12);
}

#[test]
fn a_proxys_path_may_look_like_the_api_or_like_an_application() {
    for prefix in ["/api/v1/namespaces/spark/services/shs:18080/proxy", "/history/spark3"] {
        let server = Server::new(move |request| match request.path.strip_prefix(prefix) {
            Some(path) => small_history(&Request { path: path.into(), ..request.clone() }),
            None => Response::new(404, ""),
        });
        let front = format!("{}{prefix}/", server.url);
        for page in ["", "history/app-1/jobs/"] {
            assert_eq!(
                column(diagnose(&[], &[&format!("{front}{page}")]), "source"),
                [format!("{front}history/app-1")]
            );
        }
        diagnose(&[], &[&front, "--app", "app-9"]).refuses(&["not have seen app-9"]);
    }
}

#[test]
fn a_pasted_session_is_not_shown() {
    let server = fleet();
    for tail in [format!("/jobs/?u=ann@corp&sid={SECRET}"), format!(";jsessionid={SECRET}"), format!("#{SECRET}")] {
        let page = |id: &str| format!("http://ann:pw@{}/history/{id}{tail}", server.host);
        let ran = diagnose(&[], &[&page("app-2"), &page("app-9")]).refuses(&[&format!("{}/history/app-9", server.url)]);
        assert_eq!(ran.applications().len(), 1);
    }
}

#[test]
fn an_unknown_application_is_reported_and_the_rest_are_read() {
    let ran = diagnose(&[], &[&fleet().url, "--app", "app-9", "--app", "app-2"]).refuses(&["404", "app-9"]);
    assert_eq!(ran.applications()[0]["id"], "app-2");
}

//! Ledgers that earlier and later releases wrote. `format-1.sqlite` is never written again: every release must read it.

use std::fs;

use longpole_analysis::history::job_of;
use longpole_history::{Error, Ledger, RunId};
use longpole_model::stored::StoredRun;
use serde_json::{Value, json};

use super::{Home, add, run};

fn format_1() -> Home {
    let home = Home::new();
    fs::write(home.path(), include_bytes!("../format-1.sqlite")).unwrap();
    home
}

fn column<T: rusqlite::types::FromSql>(home: &Home, sql: &str) -> Vec<T> {
    home.sqlite().prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn bodies(home: &Home) -> Vec<Value> {
    let bodies = column::<Vec<u8>>(home, "SELECT body FROM bodies ORDER BY run");
    bodies.iter().map(|body| serde_json::from_slice(&zstd::decode_all(&**body).unwrap()).unwrap()).collect()
}

fn set_body(home: &Home, id: i64, body: &Value) {
    let body = zstd::encode_all(body.to_string().as_bytes(), 1).unwrap();
    assert_eq!(home.sqlite().execute("UPDATE bodies SET body = ? WHERE run = ?", (body, id)).unwrap(), 1);
}

fn through_text(value: &impl serde::Serialize) -> Value {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// A renamed field would otherwise read as zero, and nothing would tell.
#[track_caller]
fn assert_holds(read: &Value, stored: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| assert_holds(&read[name], field, &format!("{path}.{name}")));
        }
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| assert_holds(&read[at], item, path)),
        _ => assert_eq!(read, stored, "{path}"),
    }
}

#[test]
fn a_format_1_ledger_opens_whole() {
    let home = format_1();
    let texts = |sql| column::<String>(&home, sql).into_iter().map(|text| serde_json::from_str(&text).unwrap());
    let summaries: Vec<Value> = texts("SELECT summary FROM runs ORDER BY id").collect();
    let trials: Value = texts("SELECT trial FROM trials ORDER BY id").collect();
    let (best, bodies) = (texts("SELECT best FROM bests").next().unwrap(), bodies(&home));
    assert_eq!((summaries.len(), bodies.len(), trials.as_array().unwrap().len()), (7, 7, 3));

    let ledger = home.open();
    for (id, (summary, body)) in (1..).zip(summaries.iter().zip(&bodies)) {
        assert_holds(&through_text(&ledger.find_run(&id.to_string()).unwrap()), summary, "summary");
        let run = ledger.load_run(RunId(id)).unwrap();
        let counted = |stage: &longpole_model::Stage| stage.tasks.len() as u64 == stage.totals.tasks;
        assert!(!run.stages.is_empty() && run.stages.iter().all(counted));
        // Tasks that were rebuilt from quantiles do not give the same quantiles again.
        if run.stages.iter().all(|stage| !stage.summarized) {
            assert_holds(&through_text(&StoredRun::new(run)), body, "body");
        }
    }
    let history = ledger.history("tuned", 10).unwrap();
    assert_holds(&json!(Vec::from_iter(history.trials.iter().map(|(trial, _)| trial))), &trials, "trial");
    assert_holds(&json!(history.job.best), &best, "best");
    assert_eq!((history.job.tags, history.job.run_count), (vec!["hourly".to_owned()], 2));
    assert_eq!(ledger.trials("open series").unwrap().len(), 1);
    assert_eq!(ledger.job_of_series("closed series").unwrap().as_deref(), Some("tuned"));
    assert_eq!(ledger.jobs(None, 10).unwrap().regressed_count, 1);
    assert_eq!(add(&ledger, &run(0, 100), "log").id, RunId(8));
}

#[test]
fn a_job_without_a_name_keeps_the_one_it_was_given() {
    let home = format_1();
    let ledger = home.open();
    let name = job_of(&ledger.load_run(RunId(7)).unwrap());
    assert!(name.starts_with("pyspark-shell/"));
    assert_eq!(ledger.find_run("7").unwrap().job, name);
}

/// Calls `edit` on each object that is a struct of the model, which settings are not.
fn each_struct(value: &mut Value, edit: &impl Fn(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Object(fields) => {
            edit(fields);
            let structs = fields.iter_mut().filter(|(name, _)| !["settings", "overrides"].contains(&name.as_str()));
            structs.for_each(|(_, field)| each_struct(field, edit));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| each_struct(item, edit)),
        _ => {}
    }
}

#[test]
fn a_field_that_a_stored_run_lacks_reads_as_empty() {
    let home = format_1();
    let ledger = home.open();
    let is_empty = |value: &Value| {
        [json!(null), json!(0), json!(0.0), json!(false), json!(""), json!([]), json!("python")].contains(value)
    };
    let thinned = |mut value: Value| {
        each_struct(&mut value, &|fields| fields.retain(|_, field| !is_empty(field)));
        value
    };
    for (id, body) in (1..).zip(bodies(&home)) {
        let read = || thinned(through_text(&ledger.load_run(RunId(id)).unwrap()));
        let (whole, mut body) = (read(), thinned(body));
        each_struct(&mut body, &|fields| drop(fields.insert("since_dropped".into(), json!(1))));
        assert!(serde_json::from_value::<StoredRun>(body.clone()).is_err());
        set_body(&home, id, &body);
        assert!(read() == whole, "run {id}");
    }
}

#[test]
fn a_damaged_run_costs_no_other_and_its_log_repairs_it() {
    let home = Home::new();
    let ledger = home.open();
    let ids = [0, 1, 2].map(|day| add(&ledger, &run(day, 100), "log").id);
    let damage =
        "UPDATE bodies SET body = substr(body, 1, 40) WHERE run = 2; UPDATE runs SET summary = '{' WHERE id = 2";
    home.sqlite().execute_batch(damage).unwrap();
    assert!(matches!(ledger.load_run(ids[1]), Err(Error::DamagedRun(id, _)) if id == ids[1]));
    assert_eq!(ledger.load_run(ids[2]).unwrap(), run(2, 100));
    let history = ledger.history("etl", 10).unwrap();
    assert_eq!(Vec::from_iter(history.runs.iter().map(|it| it.run.damaged)), [false, true, false]);
    assert_eq!(history.runs[2].standing.as_ref().unwrap().usual_ms, 100_000);

    assert_eq!(add(&ledger, &run(1, 100), "log").id, ids[1]);
    assert_eq!(ledger.load_run(ids[1]).unwrap(), run(1, 100));
    assert!(!ledger.find_run("2").unwrap().damaged);
}

#[test]
fn what_is_not_a_ledger_of_this_release_is_refused_untouched() {
    let (newer, foreign, text) = (format_1(), Home::new(), Home::new());
    newer.sqlite().pragma_update(None, "user_version", 999).unwrap();
    foreign.sqlite().execute_batch("CREATE TABLE notes (note TEXT)").unwrap();
    fs::write(text.path(), "not a database\n".repeat(100)).unwrap();
    for (home, phrase) in [(newer, "format 999"), (foreign, "not a ledger"), (text, "not a ledger")] {
        let before = fs::read(home.path()).unwrap();
        let error = Ledger::open(&home.path()).err().unwrap().to_string();
        assert!(error.contains(phrase), "{error}");
        assert!(fs::read(home.path()).unwrap() == before);
        assert_eq!(fs::read_dir(home.0.path()).unwrap().count(), 1);
    }
}

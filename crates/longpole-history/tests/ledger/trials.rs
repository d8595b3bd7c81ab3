use longpole_model::tuning::{Best, Outcome, Purpose, Trial};
use longpole_model::{Run, SettingChange};

use super::{Home, add, run};

fn set(key: &str, value: &str) -> Vec<SettingChange> {
    vec![SettingChange::Set { key: key.into(), value: value.into() }]
}

fn change(settings: Vec<SettingChange>, outcome: Outcome) -> Trial {
    Trial { purpose: Purpose::Change, change: settings.clone(), settings, outcome, ..Trial::default() }
}

#[test]
fn a_series_keeps_its_order_until_it_is_closed() {
    let home = Home::new();
    let ledger = home.open();
    let id = add(&ledger, &run(0, 100), "log").id;
    let flag = SettingChange::AddJvmFlag { key: "spark.executor.extraJavaOptions".into(), flag: "-XX:+UseG1GC".into() };
    let settings = [set("spark.serializer", "org.apache.spark.serializer.KryoSerializer"), vec![flag]].concat();
    let trials = [(Trial::default(), Some(id)), (change(settings, Outcome::Failed), None)];
    trials.iter().for_each(|(trial, run)| ledger.add_trial("etl", "one", trial, *run).unwrap());
    ledger.add_trial("other", "two", &Trial::default(), None).unwrap();
    assert_eq!(ledger.trials("one").unwrap(), trials);

    ledger.close_series("one").unwrap();
    assert_eq!((ledger.trials("one").unwrap().len(), ledger.trials("two").unwrap().len()), (0, 1));
    assert_eq!(ledger.job_of_series("one").unwrap().as_deref(), Some("etl"));
    assert_eq!(ledger.job_of_series("three").unwrap(), None);
    assert_eq!(ledger.history("etl", 10).unwrap().trials, trials);
}

#[test]
fn an_experiment_is_neither_a_regression_nor_the_usual() {
    let home = Home::new();
    let ledger = home.open();
    let ids = [(0, 100), (1, 400), (2, 20), (3, 20)].map(|(day, seconds)| add(&ledger, &run(day, seconds), "log").id);
    let trial = change(set("spark.executor.cores", "1"), Outcome::RolledBack);
    ids[1..].iter().for_each(|&id| ledger.add_trial("etl", "one", &trial, Some(id)).unwrap());
    assert_eq!(ledger.history("etl", 10).unwrap().job.latest.unwrap().run.id, ids[0]);

    let last = add(&ledger, &run(4, 100), "log").id;
    let history = ledger.history("etl", 10).unwrap();
    assert!(history.runs.iter().all(|run| !run.regression));
    assert_eq!(history.job.latest.unwrap().standing.unwrap().usual_ms, 100_000);
    let (past, latest) = ledger.latest_and_its_past("etl").unwrap();
    assert_eq!((past.len(), past[0].id, latest.id), (1, ids[0], last));
    assert_eq!(ledger.latest_runs("etl", 2).unwrap(), [last, ids[3]]);
}

#[test]
fn trials_and_best_settings_outlive_their_runs() {
    let home = Home::new();
    let ledger = home.open();
    let id = add(&ledger, &run(0, 100), "log").id;
    let best = Best { settings: set("spark.executor.memory", "4g"), ..Best::default() };
    ledger.add_trial("etl", "one", &Trial::default(), Some(id)).unwrap();
    assert_eq!(ledger.best("etl").unwrap(), None);
    ledger.set_best("etl", &best).unwrap();

    ledger.forget_runs_before(i64::MAX, None).unwrap();
    ledger.add_trial("etl", "one", &Trial::default(), Some(id)).unwrap();
    assert_eq!(ledger.trials("one").unwrap(), [(Trial::default(), None), (Trial::default(), None)]);
    assert_eq!(ledger.best("etl").unwrap(), Some(best));
    assert!(add(&ledger, &run(1, 100), "log").id > id);

    ledger.forget_job("etl").unwrap();
    assert_eq!((ledger.trials("one").unwrap().len(), ledger.best("etl").unwrap()), (0, None));
}

#[test]
fn no_secret_that_comes_with_a_run_is_stored() {
    let home = Home::new();
    let ledger = home.open();
    let url = "https://etl:hunter22@logs.example/app-1?X-Odd-Name=hunter22";
    let run = Run { warnings: vec![format!("cannot read {}", url.split('?').next().unwrap())], ..run(0, 100) };
    let diagnosis = longpole_analysis::diagnose(&run, url, &Default::default());
    let added = ledger.add_run(&run, &diagnosis, Some("etl --password hunter22"), &["token=hunter22".into()]).unwrap();
    let settings = set("spark.hadoop.fs.s3a.secret.key", "hunter22");
    let trial = Trial { reason: "denied for hunter22".into(), ..change(settings.clone(), Outcome::Kept) };
    ledger.add_trial(&added.job, "spark-submit job.py hunter22", &trial, Some(added.id)).unwrap();
    ledger.set_best(&added.job, &Best { settings, ..Best::default() }).unwrap();

    assert!(!format!("{:?}", ledger.load_run(added.id).unwrap()).contains("hunter22"));
    assert_eq!(ledger.history(&added.job, 10).unwrap().trials.len(), 1);
    drop(ledger);
    let file = String::from_utf8_lossy(&std::fs::read(home.path()).unwrap()).into_owned();
    assert!(file.contains("logs.example/app-1") && !file.contains("hunter22"));
}

use longpole_history::Ledger;
use longpole_model::Run;
use longpole_model::tuning::{Best, Trial};

#[test]
fn runs_trials_and_best_settings_read_back() {
    let home = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(&home.path().join("ledger.sqlite")).unwrap();
    let run = Run { name: Some("etl".into()), ..Run::default() };
    let added =
        ledger.add_run(&run, &longpole_analysis::diagnose(&run, "log", &Default::default()), None, &[]).unwrap();
    assert_eq!(ledger.load_run(added.id).unwrap(), run);
    assert_eq!(ledger.latest_runs("etl", 5).unwrap(), [added.id]);
    ledger.add_trial("etl", "a", &Trial::default(), Some(added.id)).unwrap();
    assert_eq!(ledger.trials("a").unwrap(), [(Trial::default(), Some(added.id))]);
    ledger.close_series("a").unwrap();
    assert_eq!(ledger.trials("a").unwrap(), []);
    assert_eq!(ledger.job_of_series("a").unwrap().as_deref(), Some("etl"));
    ledger.set_best("etl", &Best::default()).unwrap();
    assert_eq!(ledger.best("etl").unwrap(), Some(Best::default()));
}

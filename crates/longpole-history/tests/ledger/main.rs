//! The ledger as a library. `crates/longpole/tests/history` has the command, with real logs and processes.

mod format;
mod trials;

use std::path::PathBuf;

use longpole_history::{Added, Ledger};
use longpole_model::Run;
use tempfile::TempDir;

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("ledger.sqlite")
    }

    fn open(&self) -> Ledger {
        Ledger::open(&self.path()).unwrap()
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path()).unwrap()
    }
}

/// A finished run of the job `etl` on that day.
fn run(day: i64, seconds: i64) -> Run {
    let started = 1_700_000_000_000 + day * 86_400_000;
    let (id, name) = (Some(format!("app-{day}").into()), Some("etl".into()));
    Run { id, name, started, as_of: started + seconds * 1000, ended: true, ..Run::default() }
}

fn add(ledger: &Ledger, run: &Run, source: &str) -> Added {
    ledger.add_run(run, &longpole_analysis::diagnose(run, source, &Default::default()), None, &[]).unwrap()
}

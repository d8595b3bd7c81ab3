//! Finds, creates and opens the ledger's file, and brings an older format up to date.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Each takes a ledger from the format before it to the next. One that has been released never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
/// Tells a ledger from any other SQLite file.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"lgpl");
/// How long a writer waits for the others.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Ledger {
    pub(crate) db: Connection,
}

impl Ledger {
    /// In `LONGPOLE_HOME`, or else in the platform's folder for an application's data.
    pub fn default_path() -> Result<PathBuf> {
        let given = std::env::var_os("LONGPOLE_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = given.or_else(|| Some(dirs::data_local_dir()?.join("longpole"))).ok_or(Error::NoHome)?;
        Ok(home.join("ledger.sqlite"))
    }

    pub fn open_default() -> Result<Self> {
        Self::open(&Self::default_path()?)
    }

    /// Creates the file and its folder if they are missing.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, MIGRATIONS)
    }

    fn open_with(path: &Path, migrations: &[&str]) -> Result<Self> {
        // SQLite would take a relative path that starts with `file:` for a URI.
        let path = std::path::absolute(path)?;
        create_private(&path)?;
        let ledger = Self { db: Connection::open(path)? };
        ledger.db.busy_timeout(PATIENCE)?;
        ledger.db.set_prepared_statement_cache_capacity(64);
        if ledger.format(migrations)? < migrations.len() {
            ledger.migrate(migrations)?;
        }
        ledger.db.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
        Ok(ledger)
    }

    /// 0 for an empty file. Refuses what this release must not write to.
    fn format(&self, migrations: &[&str]) -> Result<usize> {
        let header = self.db.query_row(
            "SELECT application_id, user_version, EXISTS (SELECT * FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| <(i32, u32, bool)>::try_from(row),
        );
        let known = migrations.len() as u32;
        match header {
            Ok((0, 0, false)) => Ok(0),
            Ok((APPLICATION_ID, found, _)) if found > known => Err(Error::NewerFormat { found, known }),
            Ok((APPLICATION_ID, found, _)) => Ok(found as usize),
            Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => Err(error.into()),
            _ => Err(Error::NotALedger),
        }
    }

    fn migrate(&self, migrations: &[&str]) -> Result<()> {
        self.use_write_ahead_log()?;
        // A migration that rebuilds a table must not take the rows that refer to it along.
        self.db.pragma_update(None, "foreign_keys", false)?;
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        // Another process may have got there first.
        for migration in &migrations[self.format(migrations)?..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        Ok(transaction.commit()?)
    }

    /// Lets readers and a writer work at once. This switch is the one step for which SQLite does not wait its turn.
    fn use_write_ahead_log(&self) -> rusqlite::Result<()> {
        let started = Instant::now();
        let is_busy = |error: &rusqlite::Error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        loop {
            match self.db.pragma_update(None, "journal_mode", "WAL") {
                Err(error) if is_busy(&error) && started.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                result => return result,
            }
        }
    }

    /// Makes all of `change` or none of it.
    pub(crate) fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        // A later release may have migrated the file since it was opened.
        self.format(MIGRATIONS)?;
        let result = change()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Sees the ledger as it was at one moment, whoever writes meanwhile.
    pub(crate) fn read<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.db.unchecked_transaction()?;
        look()
    }

    pub(crate) fn execute(&self, sql: &str, values: impl Params) -> Result<u64> {
        Ok(self.db.prepare_cached(sql)?.execute(values)? as u64)
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db.prepare_cached(sql)?.query_and_then(values, read)?.collect()
    }

    /// The first column of the first row.
    pub(crate) fn value<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?)
    }
}

pub(crate) fn json_column<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    // NULL, as from an outer join, reads as JSON's null.
    let text = row.get_ref(column)?.as_bytes_or_null().map_err(rusqlite::Error::from)?;
    Ok(serde_json::from_slice(text.unwrap_or(b"null"))?)
}

/// SQLite gives its side files the permissions of the main one.
fn create_private(path: &Path) -> io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    path.parent().map(|parent| folder.recursive(true).create(parent)).transpose()?;
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_1() -> (tempfile::TempDir, PathBuf) {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("ledger.sqlite");
        std::fs::write(&path, include_bytes!("../tests/format-1.sqlite")).unwrap();
        (home, path)
    }

    #[test]
    fn a_migration_runs_once_and_keeps_everything() {
        let (_home, path) = format_1();
        let jobs = Ledger::open(&path).unwrap().jobs(None, 100).unwrap();
        let later = [MIGRATIONS, &["ALTER TABLE runs ADD COLUMN note TEXT"]].concat();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(Ledger::open_with(&path, &later).unwrap().jobs(None, 100).unwrap(), jobs));
            }
        });
        assert!(matches!(Ledger::open(&path), Err(Error::NewerFormat { .. })));
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let (_home, path) = format_1();
        let jobs = Ledger::open(&path).unwrap().jobs(None, 100).unwrap();
        let later = [MIGRATIONS, &["DELETE FROM jobs", "DROP TABLE missing"]].concat();
        assert!(Ledger::open_with(&path, &later).is_err());
        assert_eq!(Ledger::open(&path).unwrap().jobs(None, 100).unwrap(), jobs);
    }

    #[test]
    fn a_ledger_that_is_migrated_while_open_takes_no_more_writes() {
        let (_home, path) = format_1();
        let old = Ledger::open(&path).unwrap();
        Ledger::open_with(&path, &[MIGRATIONS, &["CREATE TABLE notes (note TEXT)"]].concat()).unwrap();
        assert!(matches!(old.close_series("any"), Err(Error::NewerFormat { .. })));
    }
}

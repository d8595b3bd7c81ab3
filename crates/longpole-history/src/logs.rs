//! Which logs have been read, for a process that follows their folders.

use longpole_model::Timestamp;

use crate::{Added, Entry, Ledger, Result, clean};

#[derive(Clone, Debug, PartialEq)]
pub struct ReadLog {
    pub name: String,
    pub version: u64,
    pub read_ms: Timestamp,
    pub error: Option<String>,
}

impl Ledger {
    pub fn read_logs(&self) -> Result<Vec<ReadLog>> {
        self.rows("SELECT * FROM logs", [], |row| {
            let version = row.get::<_, i64>("version")? as u64;
            Ok(ReadLog { name: row.get("name")?, version, read_ms: row.get("read_ms")?, error: row.get("error")? })
        })
    }

    /// A log and its runs are committed together, so a killed process neither loses the runs nor reads the log again.
    pub fn add_logs<'a>(&self, logs: impl Iterator<Item = (&'a ReadLog, &'a [Entry])>) -> Result<Vec<Added>> {
        self.write(|| {
            let mut added = Vec::new();
            for (log, entries) in logs {
                let error = log.error.as_deref().map(clean::text);
                self.execute(
                    "REPLACE INTO logs VALUES (?, ?, ?, ?)",
                    (&log.name, log.version as i64, log.read_ms, error),
                )?;
                added.extend(entries.iter().map(|entry| self.add_unlocked(entry)).collect::<Result<Vec<_>>>()?);
            }
            Ok(added)
        })
    }

    /// For logs that are gone. Their runs stay.
    pub fn forget_logs(&self, names: &[String]) -> Result<()> {
        self.write(|| {
            names.iter().try_for_each(|name| self.execute("DELETE FROM logs WHERE name = ?", [name]).map(drop))
        })
    }
}

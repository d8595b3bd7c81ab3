use crate::RunId;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no home folder to keep the ledger in; set LONGPOLE_HOME")]
    NoHome,
    #[error("it has format {found} and this release reads up to {known}, so it was left as it is; upgrade longpole")]
    NewerFormat { found: u32, known: u32 },
    #[error("it is not a ledger, and was left as it is; move it away or set LONGPOLE_HOME to another folder")]
    NotALedger,
    #[error("it holds no run `{0}`; `longpole history JOB` lists a job's runs")]
    NoSuchRun(String),
    #[error("it holds no job `{0}`; `longpole history` lists the jobs")]
    NoSuchJob(String),
    #[error("`{0}` has no good run before its latest, so there is nothing to compare that with")]
    NoPast(String),
    #[error("a job's name or a tag is empty")]
    EmptyName,
    #[error("run {0} cannot be read ({1}); add its log again to repair it")]
    DamagedRun(RunId, String),
    #[error("run {0} is of a Flink job, and this works only on Spark runs")]
    NotSpark(RunId),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

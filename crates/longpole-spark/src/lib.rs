//! Turns Spark event logs and the replies of its UI into runs. Knows no rule.

mod chunks;
mod event;
mod fold;
mod layout;
mod operator_kind;
mod pipeline;
mod reader;
pub mod rest;
mod scan;
mod shape;
mod sniff;
mod wire;

pub use event::shapes_agree;
pub use layout::{Log, group};
pub use pipeline::Cores;
pub use reader::{Opened, read, read_unless};

/// The longest line, which is the longest event.
pub const MAX_LINE_BYTES: usize = 384 << 20;
/// Operators from a plan's root to its deepest leaf.
pub const MAX_PLAN_DEPTH: usize = 10_000;

const HOW_TO_LOG: &str = "Run the job with --conf spark.eventLog.enabled=true --conf spark.eventLog.dir=FOLDER, \
                          and give longpole what appears in FOLDER";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] longpole_source::Error),
    #[error(
        "it is empty. Spark fills an event log as the job runs, and on object stores only when it ends; \
         copy it again once the job has run"
    )]
    Empty,
    #[error("this is a driver's or executor's text log, not an event log. {HOW_TO_LOG}")]
    TextLog,
    #[error("its events are not one to a line, as Spark writes them; `jq -c '.[]? // .'` restores that")]
    Reformatted,
    #[error("this is not a Spark event log. {HOW_TO_LOG}")]
    NotALog,
    #[error("it holds no Spark event log. {HOW_TO_LOG}")]
    NoLogs,
    #[error("line {0} is longer than the limit of {limit} MiB; cut it out, and lower spark.sql.maxPlanStringLength for the next run", limit = MAX_LINE_BYTES >> 20)]
    LineTooLong(u64),
    #[error(
        "the plan on line {0} is deeper than the limit of {MAX_PLAN_DEPTH} operators; cut that line out to read the rest"
    )]
    PlanTooDeep(u64),
}

impl Error {
    /// The file is sound but is no event log, which in a folder or archive is no fault.
    pub fn is_other_kind_of_file(&self) -> bool {
        matches!(
            self,
            Self::Empty | Self::TextLog | Self::NotALog | Self::Source(longpole_source::Error::UnsupportedCodec(_))
        )
    }
}

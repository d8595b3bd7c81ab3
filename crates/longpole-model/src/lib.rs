//! What a run was, and what was found in it. No I/O and no wire format.

pub mod comparison;
pub mod dataflow;
pub mod describe;
pub mod diagnosis;
pub mod finding;
pub mod fleet;
pub mod history;
pub mod hosts;
pub mod job_fix;
pub mod keys;
pub mod layout;
pub mod live;
pub mod plan;
pub mod portrait;
pub mod prediction;
pub mod process_logs;
pub mod redact;
pub mod rewrite;
pub mod run;
pub mod settings;
pub mod stage;
pub mod stats;
pub mod stored;
pub mod task;
pub mod tuning;
pub mod units;
pub mod welch;

pub use diagnosis::Diagnosis;
pub use finding::{Estimate, Finding, Fix, FixKind, Quantity, SettingChange, Severity};
pub use plan::{Metric, MetricUnit, Operator, OperatorKind, Plan, Query};
pub use run::{Batch, Cache, Executor, Job, Language, Manager, MemoryPeaks, Platform, Run, Status, Stream, Version};
pub use settings::Settings;
pub use stage::{Rdd, Stage, TaskSample};
pub use task::{Failure, FailureKind, LostTask, Task, TaskTime, Totals};

/// Text from a log after [`redact`]: no secret and no control character. Shared, because logs repeat themselves.
pub type Text = std::sync::Arc<str>;

/// Milliseconds since the Unix epoch, by the driver's clock.
pub type Timestamp = i64;

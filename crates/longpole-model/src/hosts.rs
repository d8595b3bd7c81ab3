//! What the machines of a run were doing, from outside Spark.

use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    /// As the run's executors have it.
    pub name: String,
    pub cores: Option<f64>,
    /// Each is a share of the time or of the capacity, for the interval that ends at its time.
    pub cpu: Series,
    pub steal: Series,
    pub io_wait: Series,
    /// The busiest disk.
    pub disk: Series,
    /// The fuller direction of the fullest link.
    pub network: Series,
}

pub type Series = Vec<(Timestamp, f64)>;

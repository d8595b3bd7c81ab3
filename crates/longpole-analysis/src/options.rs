//! What `longpole.toml` can change.

use serde::Deserialize;

use crate::RULES;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Rules that are not run.
    pub ignore: Vec<String>,
    pub thresholds: Thresholds,
    pub prices: Prices,
    pub goal: Goal,
}

/// What findings are ranked by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    #[default]
    Time,
    Cost,
}

/// For an hour, in any one currency. Those that are set add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    pub core_hour: f64,
    pub gb_hour: f64,
    /// An executor, or a Databricks worker.
    pub executor_hour: f64,
    pub driver_hour: f64,
}

impl Prices {
    pub(crate) fn are_set(&self) -> bool {
        *self != Self::default()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// A fix that saves this share of the run, or of its cost, is a warning.
    pub warning_share: f64,
    pub critical_share: f64,
    /// A warning must also save this many seconds (half where the cause is certain), and a critical finding five times as many.
    pub min_saving_seconds: f64,
    /// A task is skewed from this many times the typical task's time and data.
    pub skew_ratio: f64,
    /// A task with even data is a straggler from this many times the typical task's time.
    pub straggler_ratio: f64,
    /// GC is a finding from this share of a stage's task time.
    pub gc_share: f64,
    /// The largest table, in MiB in memory, that is advised for a broadcast.
    pub broadcast_mib: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            warning_share: 0.10,
            critical_share: 0.30,
            min_saving_seconds: 2.0,
            skew_ratio: 2.0,
            straggler_ratio: 3.0,
            gc_share: 0.15,
            broadcast_mib: 200.0,
        }
    }
}

impl Options {
    pub(crate) fn ignores(&self, rule: &str) -> bool {
        self.ignore.iter().any(|ignored| ignored == rule)
    }

    /// Says what is wrong with the first value that makes no sense. `other_rules` are those of other engines.
    pub fn validate(&self, other_rules: &[&str]) -> Result<(), String> {
        let is_rule = |name: &str| RULES.iter().any(|rule| rule.name == name) || other_rules.contains(&name);
        if let Some(unknown) = self.ignore.iter().find(|name| !is_rule(name)) {
            return Err(format!("`ignore` names `{unknown}`, which is no rule; `longpole explain` lists them"));
        }
        let it = &self.thresholds;
        let prices = &self.prices;
        if ![prices.core_hour, prices.gb_hour, prices.executor_hour, prices.driver_hour]
            .iter()
            .all(|price| (0.0..1e12).contains(price))
        {
            return Err("a price is negative or not a number".to_owned());
        }
        let ranges = [
            ("warning_share", it.warning_share, 0.0, 1.0),
            ("critical_share", it.critical_share, 0.0, 1.0),
            ("min_saving_seconds", it.min_saving_seconds, 0.0, 1e6),
            ("skew_ratio", it.skew_ratio, 1.1, 1e6),
            ("straggler_ratio", it.straggler_ratio, 1.1, 1e6),
            ("gc_share", it.gc_share, 0.0, 1.0),
            ("broadcast_mib", it.broadcast_mib, 0.0, 8192.0),
        ];
        match ranges.into_iter().find(|&(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, value, least, most)) => {
                Err(format!("`thresholds.{name}` is {value}, but must be from {least} to {most}"))
            }
            None => Ok(()),
        }
    }
}

//! What the user, or a log, says about the data and the Spark that will run the query.

use longpole_model::{Settings, Version};

use crate::{HotKeys, Schema, TableName};

/// Enough that the salts which share a partition by chance hold a small part of the key.
pub const DEFAULT_SALTS: u32 = 64;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// One entry for each table and list of columns: see [`Facts::add_hot`].
    pub hot: Vec<HotKeys>,
    pub small: Vec<SmallTable>,
    pub schema: Schema,
    pub spark: Option<Version>,
    pub settings: Settings,
    /// How many parts a salted key is spread over, if not the default.
    pub salts: Option<u32>,
    /// Rebalance before every write, hot keys or none.
    pub rebalance: bool,
}

/// A table, view, CTE or alias that is small enough to broadcast.
#[derive(Clone, Debug)]
pub struct SmallTable {
    pub name: TableName,
    /// Its size in a log. `None` if the user vouches for it.
    pub logged_bytes: Option<u64>,
}

impl Facts {
    pub fn add_hot(&mut self, keys: HotKeys) {
        let known = self.hot.iter().position(|known| known.table == keys.table && known.columns == keys.columns);
        let at = known.unwrap_or_else(|| {
            self.hot.push(HotKeys { values: Vec::new(), ..keys.clone() });
            self.hot.len() - 1
        });
        for value in keys.values {
            if !self.hot[at].values.contains(&value) {
                self.hot[at].values.push(value);
            }
        }
    }

    pub(crate) fn setting_is(&self, key: &str, value: &str) -> bool {
        self.settings.get(key).is_some_and(|set| set.trim().eq_ignore_ascii_case(value))
    }
}

//! Reports as one HTML file that needs no network.
//!
//! `shell` and `parts` know nothing of Spark, and serve any page. The words and tables are written here, so they read
//! without scripts; the scripts draw the charts from data in the page, and add sorting, copying and zooming.

mod assets;
mod compare;
mod curve;
mod fleet;
mod parts;
mod predict;
mod run;
pub mod served;
mod sheet;
mod shell;

pub use compare::compare;
pub use fleet::{MOST_PORTRAITS, diagnose};
pub use predict::predict;
pub use sheet::sheet;
pub use shell::Sharing;

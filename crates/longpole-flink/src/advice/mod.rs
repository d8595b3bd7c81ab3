//! Fixes and sentences that several rules give.

pub(crate) mod hot_keys;
pub(crate) mod scaling;
pub(crate) mod state;

/// A name for a comment in Java, where even there a backslash can start a line break.
pub(crate) fn commented(name: &str) -> String {
    longpole_model::units::shorten(name, 80).replace('\\', "/")
}

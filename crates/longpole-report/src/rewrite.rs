//! The outcome of a rewrite.

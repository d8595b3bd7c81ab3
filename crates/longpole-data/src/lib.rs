//! What a table's files hold: their keys and their layout. Knows nothing of logs.

pub mod keys;
pub mod layout;
pub mod table;

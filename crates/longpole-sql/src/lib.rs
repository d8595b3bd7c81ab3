//! Rewrites of Spark SQL: text edits, or a reasoned refusal. Knows nothing of logs or data files.

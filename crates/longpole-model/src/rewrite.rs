//! What `rewrite` changed in a query, what it left alone, and why.

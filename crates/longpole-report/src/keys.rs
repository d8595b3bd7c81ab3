//! A key profile.

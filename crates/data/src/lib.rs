//! Inert data.

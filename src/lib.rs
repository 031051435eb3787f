//! leadhand takes a goal in one sentence and returns verified commits.
//!
//! Imports point one way: `cli`, `web` → `api` → `actors` → `adapters` → `domain`.
//! ARCHITECTURE.md has the map. The modules are public for the binary and its tests, and promise nothing.

pub mod actors;
pub mod adapters;
pub mod api;
pub mod cli;
pub mod domain;
pub mod web;

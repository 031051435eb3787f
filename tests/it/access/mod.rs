//! What a step may touch.

mod reach;
mod rules;
mod secrets;

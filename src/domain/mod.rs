//! The rules. Nothing here does I/O, reads a clock or knows the runtime.

pub mod change;
pub mod environment;
pub mod evidence;
pub mod folder;
pub mod ids;
pub mod project;
pub mod refusal;
pub mod request;
pub mod screening;
pub mod secrets;
pub mod settings;
pub mod status;
pub mod step;
pub mod text;

//! The rules. Nothing here does I/O, reads a clock or knows the runtime.

pub mod environment;
pub mod evidence;
pub mod ids;
pub mod refusal;
pub mod request;
pub mod secrets;
pub mod settings;
pub mod status;
pub mod step;
pub mod text;

//! What the Lead builds with: roles, skills, workflows and connections.

mod catalogue;
mod changes;
mod workflows;

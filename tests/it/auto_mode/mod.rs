//! Which parts start by themselves, and which wait for the user.

mod continuing;
mod doctor;
mod holds;
mod rounds;
mod schedules;

//! What must hold when things break. Most of these put the real binary under a [`load::Load`], break
//! something, and then compare what was acknowledged with the record, the target and Slack.
//!
//! `.ci/run faults` runs them.

mod database;
mod disk;
mod frozen;
mod grants;
mod kills;
mod ledger;
mod load;
mod pages;
mod postgres;
mod safeguards;
mod slack;

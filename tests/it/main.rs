//! Every integration test, in one binary because linking is slow. Start reading at [`support`].
#![cfg(test)]

pub mod support;

mod agents;
mod approvers;
mod cards;
mod certainty;
mod commands;
mod console;
mod credentials;
mod delivery;
mod demo;
mod directory;
mod effects;
mod escalation;
mod explain;
mod fake_slack;
mod faults;
mod findings;
mod floors;
mod grants;
mod hours;
mod in_slack;
mod memory;
mod nodes;
mod offboarding;
mod opening;
mod operations;
mod promises;
mod reading;
mod record;
mod reload;
mod requesters;
mod revisions;
mod rules;
mod serving;
mod set_aside;
mod slack_failures;
mod slack_requests;
mod slack_samples;
mod tightening;
mod timers;
mod tutorial;
mod upgrade;
mod vetoes;
mod watching;
mod windows;

//! The record as evidence: its log, its key, exports of it, the configuration's history, and restores. Every other
//! test also verifies its own record as it ends.

mod export;
mod history;
mod keys;
mod others;
mod restore;
mod tampering;

use crate::support::database::Database;
use crate::support::*;

/// A running world whose record is signed, and the public key.
async fn signed(setup: Setup) -> (World, String) {
    let world = setup.stopped();
    let key = world.host_runs(&["record", "key"]).await.output();
    world.start_server().await;
    (world, key)
}

/// A refund that Ben has approved, and that has been paid and sealed.
async fn paid(world: &World, amount: u32) -> Gate {
    let gate = world.person("ben").approves(&world.agent("support-bot").opens(refund(amount)).await).await;
    world.settle().await;
    gate
}

async fn verified(world: &World, flags: &[&str]) -> String {
    world.host_runs(&[&["verify"], flags].concat()).await.output()
}

async fn faults(world: &World, flags: &[&str]) -> String {
    world.host_runs(&[&["verify"], flags].concat()).await.exits(1).stdout
}

/// What an auditor's `signoff record …` prints, saved under this name.
async fn saved(world: &World, name: &str, args: &[&str]) -> String {
    let text = world.person("dee").runs(&[&["record"], args].concat()).await.exits(0).stdout;
    std::fs::write(world.path(name), &text).unwrap();
    text
}

fn leaves_in(export: &str) -> Vec<Value> {
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["number"].is_u64()).collect()
}

//! The client commands beyond the basic loop, each run as the real binary.

mod deciding;
mod opening;
mod reading;
mod run;

use crate::support::*;

const ASK_REFUND: [&str; 6] = ["ask", "refund", "--title", "Refund ord_42", "--context", "Charged twice"];

fn joined<'a>(first: &[&'a str], rest: &[&'a str]) -> Vec<&'a str> {
    [first, rest].concat()
}

/// The gate that a command in the background has opened, once it is waiting.
async fn gate_of(world: &World, command: &Running) -> Gate {
    command.prints("Waiting for").await;
    world.gates().await.remove(0)
}

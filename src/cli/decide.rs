//! `approve`, `break-glass`, `reject` and `answer`. An approval quotes the digest of what was shown, so a gate
//! that changes while its approver reads is refused.

use anyhow::{Result, ensure};
use clap::Args;

use super::editor::Draft;
use super::input::{self, Assignment};
use super::screen::{confirm, show};
use super::{Exit, Named, Screen, view};
use crate::client::Client;
use crate::gate::{Input, InputChange, Status};
use crate::wire::{AnswerRequest, ApproveRequest, BreakGlassRequest, GateView, RejectRequest};

#[derive(Args)]
pub struct Deciding {
    #[command(flatten)]
    gate: Named,
    /// Step in on a question that is an agent's to answer
    #[arg(long = "override")]
    overriding: bool,
}

#[derive(Args)]
pub struct Approve {
    #[command(flatten)]
    deciding: Deciding,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Change the editable inputs in $VISUAL or $EDITOR
    #[arg(long)]
    edit: bool,
    /// Change one editable input
    #[arg(short = 'i', value_name = "NAME=VALUE", value_parser = input::assignment, conflicts_with = "edit")]
    assignments: Vec<Assignment>,
    /// Approve only if the gate still has this digest
    #[arg(long)]
    digest: Option<String>,
    /// A comment for the requester
    #[arg(long, allow_hyphen_values = true, short = 'm')]
    comment: Option<String>,
}

impl Approve {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let named = &self.deciding.gate;
        if self.edit || !self.assignments.is_empty() {
            stop_window(client, named).await;
        }
        let gate = client.gate(&named.find(client).await?).await?;
        let mut request = ApproveRequest {
            digest: self.digest.clone().unwrap_or_else(|| gate.digest.clone()),
            comment: self.comment.clone(),
            input: Input::new(),
            r#override: self.deciding.overriding,
        };
        // No gate becomes pending again, so the server will refuse this one, and say who decided.
        if gate.state != Status::Pending {
            return screen.gate(&client.approve(&gate.id, &request).await?);
        }
        show(&format!("{}\n\n", view::gate(&gate)));

        let mut draft = None;
        if self.edit {
            request.input = draft.insert(Draft::of(&gate, &client.kind(&gate.kind).await?)?).edit()?;
        } else if !self.assignments.is_empty() {
            request.input = input::typed(&self.assignments, &client.kind(&gate.kind).await?.input_schema)?;
        }
        show_edits(&gate, &request.input);
        ensure!(self.yes || confirm("Approve?")?, "Nothing was approved. In a script, use --yes.");

        let decided = client.approve(&gate.id, &request).await?;
        if let Some(draft) = draft {
            draft.discard();
        }
        if let Some(action) = decided.action.as_deref().filter(|_| decided.digest != gate.digest) {
            show(&format!("{}\n\n", view::quoted("Action, as edited", action)));
        }
        screen.gate(&decided)
    }
}

#[derive(Args)]
pub struct BreakGlass {
    #[command(flatten)]
    gate: Named,
    /// What the emergency is
    #[arg(long, allow_hyphen_values = true, short = 'm')]
    reason: String,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl BreakGlass {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let gate = client.gate(&self.gate.find(client).await?).await?;
        if gate.state == Status::Pending {
            show(&format!("{}\n\n", view::gate(&gate)));
            let question = "Approve this alone? Everyone is told, and someone else must review it.";
            ensure!(self.yes || confirm(question)?, "Nothing was approved. In a script, use --yes.");
        }
        let request = BreakGlassRequest { digest: gate.digest, reason: self.reason };
        screen.gate(&client.break_glass(&gate.id, &request).await?)
    }
}

/// The gate must not go ahead while someone is editing it, or because finding it has failed. Whatever is
/// wrong here, the calls that follow will report.
async fn stop_window(client: &Client, gate: &Named) {
    client.hold(&gate.id.as_str().into()).await.ok();
}

fn show_edits(gate: &GateView, edits: &Input) {
    let change = |(name, to): (std::borrow::Cow<str>, crate::gate::Json)| {
        let to = Some(to).filter(|to| !to.is_null());
        crate::client::words::change(&InputChange { from: gate.input.get(&name), name: name.into(), to })
    };
    if !edits.is_empty() {
        let changes: Vec<_> = edits.fields().map(change).collect();
        show(&format!("{}\n\n", view::quoted("Your edits", &changes.join("\n"))));
    }
}

#[derive(Args)]
pub struct Reject {
    #[command(flatten)]
    deciding: Deciding,
    /// The reason, for the requester
    #[arg(long, allow_hyphen_values = true, short = 'm', alias = "reason")]
    comment: Option<String>,
}

impl Reject {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let request = RejectRequest { comment: self.comment, r#override: self.deciding.overriding };
        let found = self.deciding.gate.find(client).await;
        if found.is_err() {
            stop_window(client, &self.deciding.gate).await;
        }
        screen.gate(&client.reject(&found?, &request).await?)
    }
}

#[derive(Args)]
pub struct Answer {
    #[command(flatten)]
    deciding: Deciding,
    /// {"QUESTION": value, [values] or {value, note}} as JSON, @FILE or -
    #[arg(long, value_name = "JSON")]
    answers: String,
}

impl Answer {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let answers = input::json("--answers", &self.answers)?;
        let request = AnswerRequest { answers, r#override: self.deciding.overriding };
        screen.gate(&client.answer(&self.deciding.gate.find(client).await?, &request).await?)
    }
}

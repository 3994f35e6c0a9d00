//! The demo's seven requests. Both parts, agent and approver, go through the real API.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::payments::{DISPUTED_ORDER, Payments, UNLUCKY_ORDER};
use crate::cli::view;
use crate::client::{self, Client, Progress, words};
use crate::gate::{Decision, Input, Status, UndoState, Via, number, visible};
use crate::wire::{ApproveRequest, GateView, OpenRequest, RejectRequest, Until};

const CHOICES: &str = "Approve? [y]es, [n]o, [l]ink to the console, or another amount: ";

/// The lines that the newcomer types, and apart from them, each request for a link.
pub fn read_the_terminal() -> (mpsc::UnboundedReceiver<String>, mpsc::UnboundedReceiver<()>) {
    let ((typed, lines), (asked, links)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            // Nobody may be listening for one of the two.
            match line.trim().to_lowercase().as_str() {
                "l" | "link" => asked.send(()).ok(),
                _ => typed.send(line).ok(),
            };
        }
    });
    (lines, links)
}

pub enum Approver {
    AtTheTerminal(mpsc::UnboundedReceiver<String>),
    InSlack,
    /// There is no terminal, so the demo decides.
    Played,
}

pub struct Tour {
    pub agent: Client,
    pub person: Client,
    pub approver: Approver,
    pub payments: Payments,
}

impl Tour {
    pub async fn run(mut self, welcome: &str) -> Result<()> {
        say(welcome)?;
        say(match self.approver {
            Approver::AtTheTerminal(_) => {
                "An agent called support-bot is about to ask for things. You are the approver."
            }
            Approver::InSlack => {
                "An agent called support-bot is about to ask for things. Decide them in Slack."
            }
            Approver::Played => "No terminal is attached, so the demo plays both the agent and the approver.",
        })?;

        // These two first, since a person's rejection would hold the rule back for an hour.
        say("\n1. An admin's rule lets refunds of up to 20 through without asking.")?;
        let gate = self.ask_for_refund("ord_7", 5, "A voucher was not applied.").await?;
        self.see_out(gate).await?;

        say(
            "\n2. The answer to this one gets lost. signoff never sends it again: it looks at what happened.",
        )?;
        let gate = self.ask_for_refund(UNLUCKY_ORDER, 15, "The shipping fee was charged in error.").await?;
        self.see_out(gate).await?;

        say("\n3. For more, a person decides, with facts that signoff has looked up for itself.")?;
        let gate = self.ask_for_refund("ord_42", 120, "The customer was charged twice.").await?;
        self.decide(gate, "100").await?;

        say("\n4. The agent forgets the first refund, and asks for it again.")?;
        match self
            .ask_for_refund("ord_7", 5, "A voucher was not applied.")
            .await
            .map_err(anyhow::Error::downcast)
        {
            Err(Ok(client::Error::Refused(problem))) => {
                say(&format!("  The agent is told: [{}] {}", problem.code, problem.detail))?;
            }
            other => bail!("the second request should have been refused, but gave {other:?}"),
        }

        say("\n5. The record says what really happened. The payments service will turn this one down.")?;
        let gate = self.ask_for_refund(DISPUTED_ORDER, 80, "The parcel never arrived.").await?;
        self.decide(gate, "y").await?;

        say("\n6. What is granted for a while is taken back. This grant lasts for 2 seconds.")?;
        let (input, why) = (json!({ "account": "acct_9", "duration": "2s" }), "The customer cannot sign in.");
        let gate = self.ask("see-account", "See account acct_9", why, input).await?;
        let gate = self.see_out(gate).await?;
        self.see_undone(gate).await?;

        say("\n7. Leave this one alone: it escalates after 2 seconds, and expires after 6.")?;
        let (input, why) = (json!({ "account": "acct_9" }), "The customer may have asked for this.");
        let gate = self.ask("close-account", "Close account acct_9", why, input).await?;
        let gate = self.see_out(gate).await?;
        say(&format!("\n{}", view::timeline(&self.person.timeline(&gate.id).await?.events)))?;

        say("\nThat is the whole loop. `signoff init` sets it up for your own Slack workspace.")?;
        if let Approver::AtTheTerminal(lines) = &mut self.approver {
            say("Type l for a link to the console, or press Enter to stop and delete the database.")?;
            lines.recv().await;
        }
        Ok(())
    }

    async fn ask_for_refund(&self, order: &str, amount: u32, why: &str) -> Result<GateView> {
        self.ask("refund", &format!("Refund {order}"), why, json!({ "order": order, "amount": amount })).await
    }

    async fn ask(&self, kind: &str, title: &str, why: &str, input: Value) -> Result<GateView> {
        let (kind, context, input) = (kind.to_owned(), Some(why.to_owned()), serde_json::from_value(input)?);
        let request =
            OpenRequest { kind, title: Some(title.to_owned()), context, input, ..OpenRequest::default() };
        let gate = self.agent.open(&request, None).await?;
        let mut heading = format!("\n{} asks: {title}. {why}", gate.requester);
        // As the approver sees it, since the agent's copy lacks the facts that are not shared.
        heading.extend(view::lead(&self.person.gate(&gate.id).await?).map(|lead| format!("\n{lead}")));
        let undo = view::undo(&gate).map(|undo| format!("\n{undo}")).unwrap_or_default();
        say(&format!("{}{undo}\n", view::quoted(&heading, &gate.action.clone().unwrap_or_default())))?;
        Ok(gate)
    }

    /// Gets a decision, which may also come from the console. `played` is the demo's own answer.
    async fn decide(&mut self, gate: GateView, played: &str) -> Result<()> {
        match &mut self.approver {
            Approver::InSlack => say("Waiting for a click in Slack.")?,
            Approver::Played => {
                say(&format!("{CHOICES}{played}"))?;
                answer(&self.person, &gate, played).await?;
            }
            Approver::AtTheTerminal(lines) => {
                let ask_until_decided = async {
                    loop {
                        write!(std::io::stdout(), "{CHOICES}")?;
                        std::io::stdout().flush()?;
                        // The end of input is a no: nothing happens without a yes.
                        let typed = lines.recv().await.unwrap_or_else(|| "n".to_owned());
                        if answer(&self.person, &gate, &typed).await? {
                            return anyhow::Ok(());
                        }
                    }
                };
                tokio::select! {
                    asked = ask_until_decided => asked?,
                    waited = self.agent.wait(gate.clone(), Until::Decided, None, |_| ()) => {
                        // The answer that was typed here may still be on its way back.
                        match waited?.gate {
                            GateView { decision: Some(Decision { via: Some(Via::Cli), .. }), .. } => {}
                            GateView { decision: Some(Decision { via: Some(via), .. }), .. } => say(&format!("(decided through {via})"))?,
                            gate => say(&format!("({})", gate.state))?,
                        }
                    }
                }
            }
        }
        self.see_out(gate).await.map(drop)
    }

    /// Waits as the agent would, and shows what reached the payments service and what was recorded.
    async fn see_out(&mut self, gate: GateView) -> Result<GateView> {
        let mut told = None;
        let tell_of_lost_card = |progress: Progress| {
            if let Progress::Read(GateView { state: Status::Pending, delivery, .. }) = progress
                && let Some(error) = delivery.error.clone().filter(|error| told.as_ref() != Some(error))
            {
                eprintln!("The card could not be posted: {}", told.insert(error));
            }
        };
        let gate = self.agent.wait(gate, Until::Settled, None, tell_of_lost_card).await?.gate;
        self.tell_of(&gate)?;
        Ok(gate)
    }

    async fn see_undone(&self, mut gate: GateView) -> Result<()> {
        while gate.undo.as_ref().is_some_and(|undo| undo.state == UndoState::Scheduled) {
            tokio::time::sleep(Duration::from_millis(200)).await;
            gate = self.agent.gate(&gate.id).await?;
        }
        self.tell_of(&gate)
    }

    fn tell_of(&self, gate: &GateView) -> Result<()> {
        let received = self.payments.received();
        let received = if received.is_empty() { "nothing".to_owned() } else { received.join(", ") };
        say(&format!("  Payments received: {received}"))?;
        say(&format!("  The agent is told: [{}] {}", gate.state, words::standing(gate)))
    }
}

/// Sends what was typed. Returns whether it was taken; if not, the reason has been shown.
async fn answer(person: &Client, gate: &GateView, typed: &str) -> Result<bool> {
    let approve = async |input| {
        let request = ApproveRequest { digest: gate.digest.clone(), input, ..Default::default() };
        person.approve(&gate.id, &request).await
    };
    let sent = match typed.trim().to_lowercase().as_str() {
        "y" | "yes" => approve(Input::new()).await,
        "n" | "no" => person.reject(&gate.id, &RejectRequest::default()).await,
        other => match number::read(other) {
            Ok(amount) => approve(Input::from_iter([("amount".to_owned(), Value::Number(amount))])).await,
            Err(_) => return Ok(false),
        },
    };
    match sent {
        Err(client::Error::Refused(problem)) => say(&problem.detail).map(|()| false),
        sent => Ok(sent.map(|_| true)?),
    }
}

pub fn say(text: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", visible(text))?)
}

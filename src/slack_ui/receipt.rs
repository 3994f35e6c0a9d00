//! The direct message in which a person follows their own request.

use slack_morphism::prelude::SlackBlockButtonElement;

use super::blocks;
use super::control::Verb;
use super::scene::Scene;
use super::words::{self, label};
use crate::gate::{Control, Gate, Status};
use crate::messages::StoredGate;
use crate::slack_client::Message;

const ALLOWANCE: usize = 1000;

impl Scene<'_> {
    /// It is drawn from the requester's copy, since asking gives nobody a say.
    pub fn receipt(&self) -> Message {
        let gate = &StoredGate {
            gate: self.gate.gate.clone().requesters_copy().into(),
            messages: self.gate.messages.clone(),
        };
        let scene = Scene::knowing(self.asking.lookups, gate, self.asking.config);
        let mut lines = vec![words::status(gate)];
        if gate.status() == Status::Pending {
            lines.extend(scene.progress().iter().map(words::needs));
            lines.extend(gate.delivery_problems().iter().map(words::failure));
        }
        let mut blocks = vec![blocks::title(gate.headline()), blocks::section(lines.join("\n"))];
        blocks.extend(scene.particulars(ALLOWANCE));
        blocks.extend(super::reply::changes(gate, ALLOWANCE));
        blocks.extend(
            own_button(gate, |control| scene.public.suits(control)).map(|button| blocks::buttons([button])),
        );
        blocks.push(blocks::footnote(words::footer(gate)));
        blocks::message(&words::receipt_preview(gate), blocks)
    }
}

/// What someone can do to a request of their own, if `is_offered` allows either.
pub fn own_button(gate: &Gate, is_offered: impl Fn(Control) -> bool) -> Option<SlackBlockButtonElement> {
    let buttons =
        [(Control::Withdraw, Verb::Withdraw, label::WITHDRAW), (Control::EndNow, Verb::Undo, label::END_NOW)];
    let (_, verb, label) = buttons.into_iter().find(|(control, ..)| is_offered(*control))?;
    Some(verb.button(label, gate))
}

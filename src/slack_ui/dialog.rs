//! Dialogs. Any that can agree to a gate begins with the whole action, private values included, and one that
//! cannot hold it all is replaced by directions to the console and the command line.
//!
//! Each sort of form is drawn and read back in one file: [`edit`], [`answer`] and [`request`].

pub mod answer;
pub mod edit;
mod input;
pub mod request;

use std::time::Duration;

use slack_morphism::prelude::*;
use tokio::time::{Instant, timeout_at};

use super::blocks::{self, Block};
use super::control::{Purpose, Ticket};
use super::scene::Scene;
use super::words::{self, caption, label};
use super::{SlackUi, card, lead, reply};
use crate::gate::{Audience, sha256_hex};
use crate::slack_client::{SlackError, limits};
use crate::wire::KindView;

/// The `block_id` of the box for a comment or a reason. No input or question has a space in its name.
pub const COMMENT: &str = "your comment";
pub const TTL: &str = "ttl";
pub const UNTIL: &str = "until";

/// Of the three seconds after a click, this leaves enough to commit a rejection and acknowledge it.
pub const DIALOG_PATIENCE: Duration = Duration::from_millis(2400);

#[derive(PartialEq)]
pub enum DialogResult {
    Opened,
    TooBig,
    Failed,
}

impl SlackUi {
    pub(super) async fn open_dialog(
        &self,
        trigger: Option<&str>,
        view: SlackView,
        deadline: Instant,
    ) -> DialogResult {
        let Some(trigger) = trigger else { return DialogResult::Failed };
        let Ok(opened) = timeout_at(deadline, self.api.open_view(trigger, view)).await else {
            tracing::warn!("cannot open a dialog: Slack did not answer in time");
            return DialogResult::Failed;
        };
        match opened.inspect_err(|error| tracing::warn!("cannot open a dialog: {error}")) {
            Ok(_) => DialogResult::Opened,
            Err(SlackError::BadContent(_)) => DialogResult::TooBig,
            Err(_) => DialogResult::Failed,
        }
    }
}

pub struct Dialog {
    title: &'static str,
    blocks: Vec<Block>,
    /// The submit button's label, and what it does.
    submit: Option<(&'static str, Purpose)>,
}

impl Dialog {
    /// One that only says something.
    pub fn saying(title: &'static str, mrkdwn: &str) -> Self {
        Self { title, blocks: vec![blocks::section(mrkdwn)], submit: None }
    }

    pub fn ttl(kind: &KindView) -> Self {
        let field = field(TTL, label::TTL, text_box(false).with_initial_value(kind.ttl.clone()))
            .with_hint(blocks::plain(words::TTL_HINT, limits::LABEL))
            .with_optional(true);
        let submit = Some((label::SAVE, Purpose::Ttl { kind: kind.name.clone() }));
        Self { title: label::TTL, blocks: vec![blocks::section(words::ttl(kind)), field.into()], submit }
    }

    pub fn away() -> Self {
        let field = field(UNTIL, caption::BACK_ON, text_box(false))
            .with_hint(blocks::plain(words::AWAY_HINT, limits::LABEL));
        Self { title: label::GO_AWAY, blocks: vec![field.into()], submit: Some((label::SAVE, Purpose::Away)) }
    }

    pub fn into_view(self, from_home: bool) -> SlackView {
        let short = |text| blocks::plain(text, limits::DIALOG_TITLE);
        let close = if self.submit.is_some() { label::CANCEL } else { label::CLOSE };
        let (submit, purpose) = self.submit.unzip();
        let ticket = purpose.and_then(|purpose| serde_json::to_string(&Ticket { purpose, from_home }).ok());
        let view = SlackModalView::new(short(self.title), self.blocks)
            .with_close(short(close))
            .opt_submit(submit.map(short))
            .opt_private_metadata(ticket);
        SlackView::Modal(view)
    }
}

impl Scene<'_> {
    /// Everything about the gate, to approve it or answer its questions.
    pub fn whole_dialog(&self) -> Dialog {
        let (questions, seen) = (&self.gate.questions, self.gate.into());
        if questions.is_empty() {
            return self.agreeing_dialog(label::REVIEW, Vec::new(), Purpose::Approve(seen));
        }
        let fields = questions.iter().flat_map(answer::fields).collect();
        self.agreeing_dialog(label::ANSWER, fields, Purpose::Answer(seen))
    }

    pub fn edit_dialog(&self) -> Dialog {
        let fields = self.public.editable().map(|(name, spec)| edit::field(self.gate, name, spec));
        self.agreeing_dialog(label::EDIT_AND_APPROVE, fields.collect(), Purpose::Edit(self.gate.into()))
    }

    pub fn reject_dialog(&self) -> Dialog {
        let (_, verdict) = card::verdict_labels(self.gate);
        let blocks = vec![blocks::title(self.gate.headline()), comment_box(caption::REASON)];
        Dialog { title: verdict, blocks, submit: Some((verdict, Purpose::Reject(self.gate.into()))) }
    }

    pub fn glass_dialog(&self) -> Dialog {
        let warning = vec![blocks::section(words::BREAKING_THE_GLASS)];
        self.agreeing_dialog(label::BREAK_GLASS, warning, Purpose::BreakGlass(self.gate.into()))
    }

    /// The card's account of it, since a review changes nothing that was done.
    pub fn emergency_dialog(&self) -> Dialog {
        let mut blocks = self.card().blocks;
        blocks.retain(|block| !matches!(block, Block::Actions(_)));
        blocks.push(on_the_record(caption::COMMENT).with_optional(true).into());
        Dialog {
            title: label::MARK_REVIEWED,
            blocks,
            submit: Some((label::SAVE, Purpose::Reviewed(self.gate.into()))),
        }
    }

    fn agreeing_dialog(&self, title: &'static str, fields: Vec<Block>, purpose: Purpose) -> Dialog {
        let (submit, comment) = match purpose {
            Purpose::Answer(_) => (label::ANSWER, Vec::new()),
            Purpose::BreakGlass(_) => (label::BREAK_GLASS, vec![on_the_record(caption::EMERGENCY).into()]),
            _ => (card::verdict_labels(self.gate).0, vec![comment_box(caption::COMMENT)]),
        };
        let blocks = [self.in_full(), vec![blocks::divider()], fields, comment].concat();
        if !fits(&blocks) {
            return Dialog::saying(title, &self.directions());
        }
        Dialog { title, blocks, submit: Some((submit, purpose)) }
    }

    /// Where to go when Slack cannot show the gate.
    pub fn directions(&self) -> String {
        words::too_big_for_slack(self.gate, self.console_url().as_deref())
    }

    fn in_full(&self) -> Vec<Block> {
        let gate = self.gate;
        let facts = lead::fact_lines(&gate.facts).map(|facts| blocks::whole_quote(caption::FACTS, &facts));
        let mut blocks = self.lead(facts.unwrap_or_default(), limits::TEXT);
        let (caption, why) = self.why();
        let mut quoted = why.map(|why| blocks::whole_quote(caption, &why)).unwrap_or_default();
        quoted.extend(gate.context_omitted.then(|| blocks::footnote(words::context_cut(gate))));
        let boxed = gate
            .revision
            .action
            .iter()
            .flat_map(|action| blocks::whole_box(Some(words::action_caption(gate)), action));
        let undo = gate.revision.undo.iter().flat_map(|plan| {
            blocks::whole_box(Some(&words::undo_caption(plan.after)), &plan.call.show(Audience::Approvers))
        });
        blocks.extend(
            self.in_order(quoted, boxed.chain(undo).chain(reply::changes(gate, limits::TEXT)).collect()),
        );
        blocks.push(blocks::section(card::origin(gate).join("\n")));
        blocks
    }
}

fn fits(blocks: &[Block]) -> bool {
    blocks.len() <= limits::VIEW_BLOCKS && blocks::size(&blocks) <= limits::VIEW
}

fn comment_box(label: &str) -> Block {
    let hint = blocks::plain(caption::FOR_THE_REQUESTER, limits::LABEL);
    field(COMMENT, label, text_box(true)).with_hint(hint).with_optional(true).into()
}

fn on_the_record(label: &str) -> SlackInputBlock {
    field(COMMENT, label, text_box(true)).with_hint(blocks::plain(caption::ON_THE_RECORD, limits::LABEL))
}

fn field(block_id: &str, label: &str, element: impl Into<SlackInputBlockElement>) -> SlackInputBlock {
    SlackInputBlock::new(blocks::plain(label, limits::LABEL), element.into()).with_block_id(block_id.into())
}

/// The `action_id` of every field's one element.
fn value_id() -> SlackActionId {
    "value".into()
}

fn text_box(multiline: bool) -> SlackBlockPlainTextInputElement {
    SlackBlockPlainTextInputElement::new()
        .with_action_id(value_id())
        .with_multiline(multiline)
        .with_max_length(limits::TEXT as u64)
}

fn option<Text>(value: &str, label: &str) -> SlackBlockChoiceItem<Text>
where
    Text: From<SlackBlockPlainTextOnly> + Into<SlackBlockText>,
{
    SlackBlockChoiceItem::new(blocks::plain(label, limits::CHOICE).into(), option_key(value))
}

/// What stands for an option's value in Slack: the value itself if Slack is sure to return it unchanged, else
/// its hash. Either way the value that is used is looked up again, and has never been through Slack.
fn option_key(value: &str) -> String {
    let is_plain = (1..64).contains(&value.len())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if is_plain { value.to_owned() } else { sha256_hex(value) }
}

//! The few Block Kit shapes that signoff uses.
//!
//! There are two sorts of text. Our own sentences are mrkdwn, and go through [`section`] and [`footnote`].
//! Anybody else's words go through the other functions, which all make them literal: plain or rich text, in
//! which nothing comes alive, with hidden characters spelt out. Only [`whole_box`] also spells out colour codes and
//! Windows line ends, since it shows what will be sent.

use serde::Serialize;
use slack_morphism::prelude::*;

use crate::gate::{ends, readable, visible};
use crate::slack_client::{Message, limits, text};

pub type Block = SlackBlock;

/// Room for the longest title, unless it is mostly hidden characters.
const TITLE_LIMIT: usize = 1500;

/// Stands where the middle of a quotation was.
const GAP: &str = "\n…\n";

pub fn section(mrkdwn: impl AsRef<str>) -> Block {
    SlackSectionBlock::new().with_text(ours(mrkdwn.as_ref()).into()).into()
}

/// One of our sentences with a button beside it.
pub fn row(mrkdwn: impl AsRef<str>, button: SlackBlockButtonElement) -> Block {
    SlackSectionBlock::new().with_text(ours(mrkdwn.as_ref()).into()).with_accessory(button.into()).into()
}

pub fn footnote(mrkdwn: impl AsRef<str>) -> Block {
    SlackContextBlock::new(vec![ours(mrkdwn.as_ref()).into()]).into()
}

/// `verbatim`, or a bare `@here` or URL would come alive although it was escaped.
fn ours(mrkdwn: &str) -> SlackBlockMarkDownText {
    SlackBlockMarkDownText::new(text::clip_markup(mrkdwn, limits::TEXT).into()).with_verbatim(true)
}

/// A message of one or two of our own sentences.
pub fn say(mrkdwn: impl AsRef<str>) -> Message {
    message(mrkdwn.as_ref(), vec![section(&mrkdwn)])
}

pub fn message(preview: &str, blocks: Vec<Block>) -> Message {
    Message { text: text::clip_markup(preview, limits::TEXT).into(), blocks }
}

pub fn divider() -> Block {
    SlackDividerBlock::new().into()
}

pub fn heading(text: &str) -> Block {
    SlackHeaderBlock::new(plain(text, limits::HEADER)).into()
}

pub fn plain(text: &str, limit: usize) -> SlackBlockPlainTextOnly {
    SlackBlockPlainText::new(fit(text, limit)).with_emoji(false).into()
}

/// On one line, so that a title cannot pass itself off as more of the card.
pub fn title(text: &str) -> Block {
    title_within(text, TITLE_LIMIT)
}

/// For a list.
pub fn short_title(text: &str) -> Block {
    title_within(text, 200)
}

fn title_within(text: &str, limit: usize) -> Block {
    let line = fit(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit);
    rich([SlackRichTextSection::new(vec![SlackRichTextText::new(line).bold().into()]).into()])
}

/// Someone's words under a caption of ours, with their middle cut to fit `limit`.
pub fn quote(caption: &str, text: &str, limit: usize) -> Block {
    rich([captioned(caption), quoted(fit_ends(text, limit.min(limits::TEXT)))])
}

/// The start of someone's words, in a fixed-width box.
pub fn excerpt(caption: &str, text: &str, limit: usize) -> Block {
    rich([captioned(caption), boxed(fit(text, limit.min(limits::TEXT)))])
}

/// All of someone's words under a caption, in as many blocks as that takes.
pub fn whole_quote(caption: &str, text: &str) -> Vec<Block> {
    whole(Some(caption), &readable(text), quoted)
}

/// The same with no caption.
pub fn whole_lines(text: &str) -> Vec<Block> {
    whole(None, &readable(text), quoted)
}

/// Every character of an action in a fixed-width box, in as many blocks as that takes.
pub fn whole_box(caption: Option<&str>, text: &str) -> Vec<Block> {
    whole(caption, &visible(text), boxed)
}

/// It stops once there are too many blocks for any view, which is then not shown.
fn whole(caption: Option<&str>, shown: &str, frame: fn(String) -> SlackRichTextElement) -> Vec<Block> {
    let mut caption = caption.map(captioned);
    let block = |piece: &str| rich(caption.take().into_iter().chain([frame(piece.to_owned())]));
    text::pieces(shown, limits::TEXT).into_iter().take(limits::VIEW_BLOCKS + 1).map(block).collect()
}

fn captioned(caption: &str) -> SlackRichTextElement {
    SlackRichTextSection::from(fit(caption, limits::HEADER)).into()
}

fn quoted(text: String) -> SlackRichTextElement {
    SlackRichTextQuote::new(vec![text.into()]).into()
}

fn boxed(text: String) -> SlackRichTextElement {
    SlackRichTextPreformatted::new(vec![text.into()]).into()
}

fn rich(elements: impl IntoIterator<Item = SlackRichTextElement>) -> Block {
    SlackRichTextBlock::new(elements.into_iter().collect()).into()
}

/// Slack refuses an empty text.
fn fit(text: &str, limit: usize) -> String {
    let shown = readable(text);
    if shown.is_empty() { " ".to_owned() } else { text::clip(&shown, limit).into_owned() }
}

fn fit_ends(text: &str, limit: usize) -> String {
    let shown = readable(text);
    if text::escaped_len(&shown) <= limit {
        return fit(text, limit);
    }
    // Escaping can make the ends up to five times as long.
    let rooms = (1..=6).map(|share| (limit / share).saturating_sub(GAP.len()).min(shown.len()));
    let mut cuts = rooms.map(|room| ends(&shown, room)).map(|(start, end)| [start, GAP, end].concat());
    cuts.find(|cut| text::escaped_len(cut) <= limit).unwrap_or_else(|| fit(text, limit))
}

/// Whether `text` would be shown whole within `limit`.
pub fn fits(text: &str, limit: usize) -> bool {
    text.len() <= limit && text::escaped_len(&visible(text)) <= limit
}

pub fn buttons(buttons: impl IntoIterator<Item = SlackBlockButtonElement>) -> Block {
    SlackActionsBlock::new(buttons.into_iter().map(Into::into).collect()).into()
}

/// With room left for a footnote and a row of buttons.
pub fn fit_a_message(blocks: &[Block]) -> bool {
    blocks.len() + 2 <= limits::MESSAGE_BLOCKS && size(&blocks) <= limits::MESSAGE - 800
}

/// Adds whole items for as long as `fits` holds, and returns how many that was.
pub fn add_while(
    blocks: &mut Vec<Block>,
    items: impl Iterator<Item = Vec<Block>>,
    fits: fn(&[Block]) -> bool,
) -> usize {
    let mut added = 0;
    for item in items {
        let before = blocks.len();
        blocks.extend(item);
        if !fits(blocks) {
            blocks.truncate(before);
            break;
        }
        added += 1;
    }
    added
}

/// The bytes that Slack will store for a message's blocks or a view.
pub fn size(blocks: &impl Serialize) -> usize {
    serde_json::to_string(blocks).map_or(usize::MAX, |json| text::escaped_len(&json))
}

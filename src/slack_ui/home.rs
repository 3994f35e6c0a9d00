//! The App Home.

use jiff::Timestamp;
use slack_morphism::prelude::{SlackHomeView, SlackView};

use super::blocks::{self, add_while};
use super::control::{absence_button, change_ttl_button, request_button};
use super::queue::{self, entry};
use super::receipt::own_button;

use super::words::{self, label};
use crate::config::Config;
use crate::gate::{Caller, Standing, Viewer};
use crate::messages::StoredGate;
use crate::service::{Queue, Result, Service};
use crate::slack_client::{Message, limits};
use crate::wire::{KindView, ListQuery, UndoFilter};

/// How many gates each later part lists. They leave room for some kinds within Slack's hundred blocks.
const MOST_LISTED: usize = 5;
const UNSETTLED: &str = "pending,approved,running";
const SETTLED: &str = "answered,rejected,expired,withdrawn,succeeded,failed,not_run,unknown";

/// One person's Home.
pub struct Home {
    waiting: Queue,
    back_at: Option<Timestamp>,
    standing: Standing,
    may_request: bool,
    requests: Vec<StoredGate>,
    grants: Vec<StoredGate>,
    recent: Vec<StoredGate>,
    /// Empty unless they are an admin.
    kinds: Vec<KindView>,
}

/// A Home that only says why it has nothing to show.
pub fn unavailable(why: &str) -> SlackView {
    SlackView::Home(SlackHomeView::new(vec![blocks::section(why)]))
}

impl Home {
    /// `offset` is how many of the gates that wait on them come before the page.
    pub async fn load(service: &Service, caller: &Caller, offset: usize) -> Result<Self> {
        let limit = Some(MOST_LISTED);
        let latest =
            |states: &str| ListQuery { state: Some(states.to_owned()), limit, ..ListQuery::default() };
        let mine = ListQuery { mine: Some(true), ..latest(UNSETTLED) };
        let granted =
            ListQuery { mine: Some(true), undo: Some(UndoFilter::Owed), limit, ..ListQuery::default() };
        let is_admin = service.identity(caller).admin;
        Ok(Self {
            waiting: service.reading.queue(caller, offset, queue::PAGE).await?,
            back_at: service.staffing.away_until(&caller.actor).await?,
            standing: service.unlisted(caller),
            // If Slack cannot say, the button is there to say so.
            may_request: !service.openings.offered_to(caller).await.is_ok_and(|kinds| kinds.is_empty()),
            requests: service.reading.list(caller, &mine).await?.gates,
            grants: service.reading.list(caller, &granted).await?.gates,
            recent: service.reading.list(caller, &latest(SETTLED)).await?.gates,
            kinds: if is_admin { service.kinds.seen_by(caller).await? } else { Vec::new() },
        })
    }

    /// `notice` is the answer to a click on Home, which has no other place to appear.
    pub fn view(&self, notice: Option<&str>, config: &Config) -> SlackView {
        let mut blocks: Vec<_> = notice.into_iter().map(blocks::section).collect();
        blocks.extend(self.may_request.then(|| blocks::buttons([request_button(label::MAKE_A_REQUEST)])));
        blocks.push(match self.back_at {
            Some(back_at) => blocks::row(words::away(back_at), absence_button(label::COME_BACK, false)),
            None => blocks::buttons([absence_button(label::GO_AWAY, true)]),
        });
        queue::add_to_home(&mut blocks, &self.waiting, config);

        let own_entry = |gate: &StoredGate| {
            let access = gate.access(Viewer::Known(&self.standing), config.kinds.get(&gate.kind));
            match own_button(gate, |control| access.offers(control)) {
                Some(button) => {
                    vec![blocks::title(gate.headline()), blocks::row(words::listed(gate), button)]
                }
                None => entry(gate),
            }
        };
        for (heading, gates) in [(words::YOUR_REQUESTS, &self.requests), (words::YOUR_GRANTS, &self.grants)] {
            blocks.extend((!gates.is_empty()).then(|| blocks::heading(heading)));
            blocks.extend(gates.iter().flat_map(own_entry));
        }
        blocks.extend((!self.recent.is_empty()).then(|| blocks::heading(words::RECENT_OUTCOMES)));
        blocks.extend(self.recent.iter().flat_map(|gate| entry(gate)));
        blocks.extend((!self.kinds.is_empty()).then(|| blocks::heading(label::TTL)));
        let row = |kind: &KindView| {
            vec![blocks::row(words::ttl(kind), change_ttl_button(label::CHANGE, &kind.name))]
        };
        let rows = self.kinds.iter().map(row);
        if add_while(&mut blocks, rows, |blocks| blocks.len() < limits::VIEW_BLOCKS) < self.kinds.len() {
            blocks.push(blocks::footnote(words::MORE_KINDS));
        }
        SlackView::Home(SlackHomeView::new(blocks).with_private_metadata(self.waiting.offset.to_string()))
    }
}

pub fn ttl_list(kinds: &[KindView]) -> Message {
    let mut blocks = vec![blocks::heading(label::TTL)];
    let lines = kinds.iter().map(|kind| vec![blocks::section(words::ttl(kind))]);
    if add_while(&mut blocks, lines, blocks::fit_a_message) < kinds.len() {
        blocks.push(blocks::footnote(words::MORE_KINDS));
    }
    blocks::message(label::TTL, blocks)
}

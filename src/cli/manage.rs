//! The commands that are one call each: `withdraw`, `park`, `claim`, `report`, `resolve`, `undo`, `ttl` and `ui`.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::screen::note;
use super::{Exit, Named, Screen, view};
use crate::client::{Client, words};
use crate::gate::Ending;
use crate::wire::{KindList, KindView, ReportRequest, ResolveRequest, UndoRequest};

#[derive(Args)]
pub struct Withdraw {
    #[command(flatten)]
    gate: Named,
    /// The reason, for the card
    #[arg(long, allow_hyphen_values = true, short = 'm', alias = "reason")]
    comment: Option<String>,
}

impl Withdraw {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        screen.gate(&client.withdraw(&self.gate.find(client).await?, self.comment).await?)
    }
}

#[derive(Args)]
pub struct Undo {
    #[command(flatten)]
    gate: Named,
    /// It has been taken back some other way, so signoff need not
    #[arg(long, requires = "comment")]
    done_by_hand: bool,
    /// Why, or what was done by hand
    #[arg(long, allow_hyphen_values = true, short = 'm', alias = "reason")]
    comment: Option<String>,
}

impl Undo {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let request = UndoRequest { comment: self.comment, done_by_hand: self.done_by_hand };
        screen.gate(&client.undo(&self.gate.find(client).await?, &request).await?)
    }
}

pub async fn park(gate: Named, client: &Client, screen: Screen) -> Result<Exit> {
    screen.gate(&client.set_parked(&gate.find(client).await?, true).await?)
}

pub async fn unpark(gate: Named, client: &Client, screen: Screen) -> Result<Exit> {
    screen.gate(&client.set_parked(&gate.find(client).await?, false).await?)
}

#[derive(Args)]
pub struct Claim {
    #[command(flatten)]
    gate: Named,
    /// The digest of the values that you will use; needed if an approver edited them
    #[arg(long)]
    digest: Option<String>,
}

impl Claim {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let gate = client.gate(&self.gate.find(client).await?).await?;
        // A script that has not read the edits would go on to do what nobody approved.
        ensure!(
            self.digest.is_some() || !gate.edited,
            "An approver edited this gate. Read its input with `signoff show`, then claim it with --digest."
        );
        let claimed = client.claim(&gate.id, self.digest.as_ref().unwrap_or(&gate.digest)).await?;
        screen.result(&claimed, &claimed.claim_token)
    }
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Finding {
    Succeeded,
    Failed,
    #[value(alias = "not-run")]
    NotRun,
}

impl From<Finding> for Ending {
    fn from(finding: Finding) -> Self {
        match finding {
            Finding::Succeeded => Self::Succeeded,
            Finding::Failed => Self::Failed,
            Finding::NotRun => Self::NotRun,
        }
    }
}

/// A finding, or the admission that there is none.
#[derive(Clone, Copy)]
struct Reported(Option<Finding>);

impl ValueEnum for Reported {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self(Some(Finding::Succeeded)),
            Self(Some(Finding::Failed)),
            Self(Some(Finding::NotRun)),
            Self(None),
        ]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        self.0.map_or(Some("unknown".into()), |finding| finding.to_possible_value())
    }
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    gate: Named,
    /// What `signoff claim` printed
    #[arg(long, env = "SIGNOFF_CLAIM_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    claim_token: String,
    /// What came of it
    #[arg(long, value_enum)]
    state: Reported,
    /// One line for the card
    #[arg(long, allow_hyphen_values = true)]
    summary: Option<String>,
}

impl Report {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let id = self.gate.find(client).await?;
        let state = self.state.0.map_or(Ending::Unknown, Ending::from);
        let report = ReportRequest { claim_token: self.claim_token, state, summary: self.summary };
        screen.gate(&client.report(&id, &report).await?)
    }
}

#[derive(Args)]
pub struct Resolve {
    #[command(flatten)]
    gate: Named,
    /// What really happened
    #[arg(long, value_enum)]
    state: Finding,
    /// How you know
    #[arg(long, allow_hyphen_values = true, short = 'm')]
    comment: String,
}

impl Resolve {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let finding = ResolveRequest { state: self.state.into(), comment: self.comment };
        screen.gate(&client.resolve(&self.gate.find(client).await?, &finding).await?)
    }
}

#[derive(Args)]
pub struct Ttl {
    /// Only this kind
    kind: Option<String>,
    /// Its new TTL, such as 2h, or `reset` for the configuration's
    duration: Vec<String>,
}

impl Ttl {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let Some(name) = self.kind else {
            let list = KindList { kinds: client.kinds().await? };
            return screen.result(&list, &ttl_table(&list.kinds));
        };
        if !self.duration.is_empty() {
            client.set_ttl(&name, Some(self.duration.join(" ")).filter(|ttl| ttl != "reset")).await?;
        }
        let kind = client.kind(&name).await?;
        screen.result(&kind, &ttl_table(std::slice::from_ref(&kind)))
    }
}

fn ttl_table(kinds: &[KindView]) -> String {
    let row = |kind: &KindView| [kind.name.clone(), kind.ttl.clone(), kind.ttl_source.to_string()];
    view::table(Some(["KIND", "TTL", "SOURCE"]), kinds.iter().map(row))
}

#[derive(Args)]
pub struct Ui {}

impl Ui {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let link = client.sign_in_link().await?;
        let until = words::time(link.expires_at);
        note(&format!("Open this link in your browser. It works once, until {until}."));
        screen.result(&link, link.url.as_deref().unwrap_or(&link.path))
    }
}

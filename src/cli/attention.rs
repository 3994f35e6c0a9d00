//! `extend`, `review`, `away`, `back` and `alerts`.

use anyhow::Result;
use clap::Args;

use super::{Exit, Named, Screen, view};
use crate::client::{Client, words};
use crate::wire::OpenAlert;

#[derive(Args)]
pub struct Extend {
    #[command(flatten)]
    gate: Named,
    /// How much longer, such as 30m [default: the kind's ttl]
    #[arg(long, value_name = "DURATION")]
    by: Option<String>,
}

impl Extend {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        screen.gate(&client.extend(&self.gate.find(client).await?, self.by).await?)
    }
}

#[derive(Args)]
pub struct Review {
    #[command(flatten)]
    gate: Named,
    /// What you found
    #[arg(long, allow_hyphen_values = true, short = 'm')]
    comment: Option<String>,
}

impl Review {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        screen.gate(&client.review(&self.gate.find(client).await?, self.comment).await?)
    }
}

#[derive(Args)]
pub struct Away {
    /// When you are back, as in "until 2027-03-08", "until monday" or "for 3 days"
    #[arg(required = true)]
    until: Vec<String>,
}

impl Away {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let away = client.set_away(Some(self.until.join(" "))).await?;
        let until = away.until.map(words::time).unwrap_or_default();
        screen.result(&away, &format!("You are away until {until}. You can still decide."))
    }
}

#[derive(Args)]
pub struct Nothing {}

pub async fn back(_: Nothing, client: &Client, screen: Screen) -> Result<Exit> {
    screen.result(&client.set_away(None).await?, "You are back.")
}

pub async fn alerts(_: Nothing, client: &Client, screen: Screen) -> Result<Exit> {
    let list = client.alerts().await?;
    let row = |OpenAlert { alert, raised_at }: &OpenAlert| {
        [alert.cause.to_string(), alert.subject.clone(), words::time(*raised_at), alert.detail.clone()]
    };
    let table = view::table(Some(["CAUSE", "SUBJECT", "SINCE", "DETAIL"]), list.alerts.iter().map(row));
    screen.result(&list, if list.alerts.is_empty() { "Nothing needs an operator." } else { &table })
}

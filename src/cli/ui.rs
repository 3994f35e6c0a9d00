//! `signoff ui`: a way into the web console.

use anyhow::Result;
use clap::Args;

use super::screen::note;
use super::{Exit, Screen};
use crate::client::{Client, words};

#[derive(Args)]
pub struct Ui {}

impl Ui {
    pub async fn run(self, client: &Client, screen: Screen) -> Result<Exit> {
        let link = client.sign_in_link().await?;
        note(&format!(
            "Open this link in your browser. It works once, until {}.",
            words::time(link.expires_at)
        ));
        screen.result(&link, link.url.as_deref().unwrap_or(&link.path))
    }
}

//! Signing in to the console: a one-time link is traded for a session.
//!
//! A link that an API token asked for, and the session that comes of it, stand for that token. They
//! end when it does, and the decision path holds them to its limits.

use std::time::Duration;

use futures_util::FutureExt;
use secrecy::{ExposeSecret, SecretString};

use super::{Credentials, Error, Result, random_hex};
use crate::gate::{Actor, Caller, Via, duration, sha256_hex};
use crate::store::{Purpose, Token};
use crate::wire::SignInLink;

const LINK_LIFE: Duration = Duration::from_mins(10);

impl Credentials {
    /// `by` is `None` on the server's host.
    pub async fn sign_in_link(&self, person: &Actor, by: Option<&Caller>) -> Result<SignInLink> {
        if !person.is_person() {
            return Err(Error::forbidden("The console is for people, and this is an agent's token."));
        }
        let minted = self.mint(person, Purpose::Login, Some(LINK_LIFE), by).await?;
        let path = format!("/console/sign-in?code={}", minted.secret.expose_secret());
        let expires_at = minted.token.expires_at.unwrap_or(minted.token.created_at);
        let mut link = SignInLink { url: None, path, expires_at };
        link.url = self.config().public_url.as_ref().map(|public| link.or_under(public.as_str()));
        Ok(link)
    }

    /// What tells one browser's presses of the sign-in button from anyone else's.
    pub fn new_nonce(&self) -> Result<String> {
        random_hex()
    }

    /// Spends a link's code, and returns the secret of a new session. That is made of the code and the nonce,
    /// so a second press of the same button finds the session that the first one made.
    pub async fn sign_in(&self, code: &str, nonce: &str) -> Result<SecretString> {
        let fresh = random_hex()?;
        let nonce = if nonce.len() == fresh.len() { nonce } else { &fresh };
        let secret = format!("signoff_{}", sha256_hex(format!("{nonce}:{code}")));
        match self.trade(code, &sha256_hex(&secret)).await {
            Ok(()) => {}
            Err(Error::Unauthenticated) => {
                let session = self.store.token_with_hash(&sha256_hex(&secret), Purpose::Session).await?;
                let since = duration::before(self.now().await?, LINK_LIFE);
                let is_recent = |session: &Token| session.revoked_at.is_none() && session.created_at > since;
                session.filter(is_recent).ok_or(Error::Unauthenticated)?;
            }
            Err(error) => return Err(error),
        }
        Ok(secret.into())
    }

    /// Of several who present one code at once, only one revokes it, and only that one gets a session.
    async fn trade(&self, code: &str, session_hash: &str) -> Result<()> {
        let (link, caller) = self.look_up(code, Purpose::Login, Via::Console).boxed().await?;
        let revocation = self.revocation(&link, Some(&caller)).await?;
        let (token, event) = self.draft_token(&caller.actor, Purpose::Session, None, Some(&caller)).await?;
        let is_traded =
            self.store.add_token(&token, (Purpose::Session, session_hash), event, Some((link, revocation)));
        if is_traded.await? { Ok(()) } else { Err(Error::Unauthenticated) }
    }

    pub async fn sign_out(&self, session: &str) -> Result<()> {
        let (id, caller) = self.look_up(session, Purpose::Session, Via::Console).boxed().await?;
        self.revoke(&id, Some(&caller)).await.map(drop)
    }
}

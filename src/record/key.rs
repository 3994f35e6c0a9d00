//! The key that signs checkpoints, in the forms that `signed-note` tools use.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256, Sha512};
use signed_note::{Signer, StandardSigner, StandardVerifier, Verifier};

/// In a key, this comes before the 32 bytes.
const ED25519: u8 = 1;

pub struct Key {
    secret: SecretString,
    pub(super) signer: StandardSigner,
    pub public: PublicKey,
    mac: Hmac<Sha256>,
}

/// `NAME+ID+KEY`.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicKey(String);

impl Key {
    pub const VARIABLE: &str = "SIGNOFF_RECORD_KEY";

    /// `origin` is the name of the log, and becomes the key's.
    pub fn from_seed(origin: &str, seed: [u8; 32]) -> Option<Self> {
        let id = PublicKey::of(origin, seed).verifier()?.key_id();
        let bytes = BASE64_STANDARD.encode([&[ED25519], seed.as_slice()].concat());
        Self::parse(format!("PRIVATE+KEY+{origin}+{id:08x}+{bytes}").into())
    }

    pub fn parse(secret: SecretString) -> Option<Self> {
        let text = secret.expose_secret();
        let signer = StandardSigner::new(text).ok()?;
        let bytes = BASE64_STANDARD.decode(text.splitn(5, '+').last()?).ok()?;
        let public = PublicKey::of(signer.name(), bytes.get(1..)?.try_into().ok()?);
        let mac = Hmac::new(&Sha512::new().chain_update("signoff events\0").chain_update(text).finalize());
        Some(Self { secret, signer, public, mac })
    }

    pub fn secret(&self) -> &SecretString {
        &self.secret
    }

    pub fn origin(&self) -> &str {
        self.signer.name()
    }

    /// With no key it is only a checksum, which anyone can make.
    pub(super) fn mac(key: Option<&Self>) -> Hmac<Sha256> {
        key.map_or_else(|| Hmac::new(&Default::default()), |key| key.mac.clone())
    }
}

impl PublicKey {
    fn of(name: &str, seed: [u8; 32]) -> Self {
        Self(signed_note::new_ed25519_verifier_key(
            name,
            &ed25519_dalek::SigningKey::from_bytes(&seed).verifying_key(),
        ))
    }

    pub(super) fn verifier(&self) -> Option<StandardVerifier> {
        StandardVerifier::new(&self.0).ok()
    }
}

impl FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Some(Self(text.trim().to_owned())).filter(|key| key.verifier().is_some()).ok_or(
            "--key must be the public key that `signoff record key` prints, such as signoff/NAME+ID+KEY",
        )
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

//! Claim tokens on disk, from the process that allows a call to the one that reports on it.
//!
//! Each is a file in a directory that only this user can enter, under the call's key. Gate ids sort
//! by time, so of several identical calls the latest is found first.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::protocol::Call;
use crate::gate::{GateId, Input, sha256_hex};

impl Call {
    /// Names this call, if it runs with `arguments`, in both of its events.
    pub fn key(&self, arguments: &Input) -> String {
        match &self.tool_use_id {
            Some(id) => sha256_hex(json!([self.session_id, id]).to_string()),
            None => self.key_by_content(arguments),
        }
    }

    pub fn key_by_content(&self, arguments: &Input) -> String {
        let mut content = json!([self.session_id, self.tool_name, arguments]);
        content.sort_all_objects();
        sha256_hex(content.to_string())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Held {
    pub gate: GateId,
    pub claim_token: String,
    /// For the model, after the call: an allow from `PermissionRequest` cannot carry words.
    pub news: Option<String>,
}

pub struct Claims {
    directory: PathBuf,
}

impl Claims {
    pub fn open() -> Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let directory = std::env::temp_dir().join(format!("signoff-hook-{user}"));
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&directory);
        let found = made.and_then(|()| fs::symlink_metadata(&directory));
        let found = found.with_context(|| format!("Cannot make {}; set TMPDIR", directory.display()))?;
        let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o777 == 0o700;
        ensure!(is_private, "{} is open to other users. Delete it, or set TMPDIR.", directory.display());
        Ok(Self { directory })
    }

    pub fn keep(&self, key: &str, held: &Held) -> Result<()> {
        let path = self.directory.join(format!("{key}.{}", held.gate));
        fs::write(&path, serde_json::to_vec(held)?)
            .with_context(|| format!("Cannot write {}", path.display()))
    }

    pub fn take(&self, key: &str) -> Result<Option<Held>> {
        let entries = fs::read_dir(&self.directory)?.flatten().map(|entry| entry.path());
        let mut paths: Vec<_> =
            entries.filter(|path| path.file_stem().is_some_and(|stem| stem == key)).collect();
        paths.sort();
        // Whoever removes the file has the claim, so two reports never take the same one.
        let take = |path: &PathBuf| {
            let held = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
            fs::remove_file(path).ok().map(|()| held)
        };
        Ok(paths.iter().rev().find_map(take))
    }
}

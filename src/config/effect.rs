//! `[kinds.NAME.effect]`.

use std::path::Path;

use super::document::{Document, Fault, Key};
use super::file::EffectType;
use crate::gate::Inputs;
use crate::gate::effect::Effect;
use crate::policy::SuccessWhen;

pub fn build(
    r#type: EffectType,
    inputs: &Inputs,
    key: &Key,
    document: &Document,
    folder: &Path,
) -> Result<Effect, Fault> {
    let mut effect = match r#type {
        EffectType::Http => Effect::Http(document.read_untagged(key)?),
        EffectType::SlackMessage => Effect::SlackMessage(document.read_untagged(key)?),
        EffectType::Email => Effect::Email(document.read_untagged(key)?),
        EffectType::Command => Effect::Command(document.read_untagged(key)?),
    };
    effect.check(inputs).map_err(|fault| {
        let faulty_key = fault.split([' ', ',']).next().unwrap_or_default();
        key.field(faulty_key).fault(&fault)
    })?;
    if let Effect::Http(http) = &effect
        && let Some(condition) = &http.success_when
    {
        SuccessWhen::compile(condition).map_err(|why| key.field("success_when").fault(why))?;
    }
    if let Effect::Command(command) = &mut effect
        && command.has_relative_program()
    {
        command.cwd.get_or_insert_with(|| folder.to_owned());
    }
    let path = match &mut effect {
        Effect::Http(http) => http.ca_file.as_mut(),
        Effect::Email(email) => email.ca_file.as_mut(),
        Effect::Command(command) => command.cwd.as_mut(),
        Effect::SlackMessage(_) => None,
    };
    if let Some(path) = path {
        *path = folder.join(&path);
    }
    Ok(effect)
}

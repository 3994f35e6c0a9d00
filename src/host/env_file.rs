//! The file of variables beside the configuration: `signoff.env` for `signoff.toml`.
//!
//! Only commands that read the configuration read it. A client never does, or whoever could write
//! to its working directory could send its token elsewhere.

use std::collections::HashSet;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::client::plain_text;

pub fn beside(config: &Path) -> PathBuf {
    config.with_extension("env")
}

/// Sets the variables that are not set already. It must run before any other thread starts.
pub fn load(config: &Path) -> Result<()> {
    let path = beside(config);
    let text = match std::fs::read_to_string(&path) {
        Ok(text) if !text.contains('\0') => plain_text(&text) + "\n",
        Err(why) if why.kind() == ErrorKind::NotFound => return Ok(()),
        Err(why) if why.kind() != ErrorKind::InvalidData => bail!("cannot read {}: {why}", path.display()),
        _ => bail!("cannot read {}: save it as UTF-8", path.display()),
    };
    let mut names = HashSet::new();
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        check(line, &mut names).with_context(|| format!("{}, line {number}", path.display()))?;
    }
    Ok(dotenvy::from_read(text.as_bytes())?)
}

/// Refuses what could be read in two ways. No error quotes a value, as the library's own would.
fn check(line: &str, names: &mut HashSet<String>) -> Result<()> {
    ensure!(!line.contains('\r'), "a carriage return stands alone; save the file with LF or CRLF line ends");
    let Some(setting) = dotenvy::from_read_iter(line.as_bytes()).next() else { return Ok(()) };
    let (name, value) = setting.ok().context("write each setting on one line, as NAME='value'")?;
    let is_literal = value.matches('$').count() == line.matches('$').count();
    ensure!(is_literal, "{name} has a $ that would be expanded; put the value in single quotes");
    let is_curly = value.starts_with(['‘', '’', '“', '”']);
    ensure!(!is_curly, "{name} is in curly quotes; write it as {name}='value'");
    ensure!(names.insert(name.clone()), "{name} is set twice; keep one");
    Ok(())
}

/// The value that the file itself gives this variable.
pub fn value_in(path: &Path, name: &str) -> Option<String> {
    plain_text(&std::fs::read_to_string(path).ok()?).lines().find_map(|line| value_on(line, name))
}

/// Puts the setting at the end of the file, in place of any earlier one. The file is replaced whole, so that no
/// crash can lose its other secrets, and it keeps its owner.
pub fn set(path: &Path, name: &str, value: &str) -> Result<()> {
    let path = &path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    if let Ok(earlier) = path.metadata() {
        let text = plain_text(&std::fs::read_to_string(path)?);
        text.lines()
            .filter(|line| value_on(line, name).is_none())
            .try_for_each(|line| writeln!(draft, "{line}"))?;
        fchown(draft.as_file(), Some(earlier.uid()), Some(earlier.gid()))?;
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.write_all(line(name, value).as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(std::fs::File::open(path.parent().unwrap_or(path))?.sync_all()?)
}

fn value_on(line: &str, name: &str) -> Option<String> {
    dotenvy::from_read_iter(line.as_bytes())
        .next()?
        .ok()
        .filter(|(found, _)| found == name)
        .map(|(_, value)| value)
}

/// One line of the file, quoted so that a shell reads the same value.
pub fn line(name: &str, value: &str) -> String {
    format!("{name}='{}'\n", value.replace('\'', r#"'"'"'"#))
}

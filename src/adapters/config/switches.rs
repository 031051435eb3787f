//! The settings that the page can change. Each is saved in the file that decides it, with all else left as it is.

use super::{FOLDER_FILE, load, read_text, user_folder};
use crate::domain::{environment::Environment, refusal::Refusal, request::Flags, settings::Access};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};
use toml_edit::{DocumentMut, Item, Value, value};

#[derive(Serialize)]
pub struct Switches {
    access: Switch<Access>,
    design_review: Switch<bool>,
    connections: BTreeMap<String, Switch<bool>>,
}

#[derive(Serialize)]
struct Switch<T> {
    value: T,
    /// Where a change is saved.
    file: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Access(Access),
    DesignReview(bool),
    Connection { name: String, enabled: bool },
}

pub fn read(root: &Path, environment: &Environment) -> Result<Switches> {
    let settings = load(Some(root), environment, &Flags::default())?;
    let file = |key: &[&str]| deciding_file(root, environment, key);
    let mut connections = BTreeMap::new();
    for (name, connection) in settings.connections {
        let file = file(&["connections", &name])?;
        connections.insert(name, Switch { value: connection.enabled, file });
    }
    Ok(Switches {
        access: Switch { value: settings.access, file: file(&["access"])? },
        design_review: Switch { value: settings.design_review, file: file(&["design_review"])? },
        connections,
    })
}

pub fn save(root: &Path, environment: &Environment, change: Change) -> Result<()> {
    let now = read(root, environment)?;
    let (file, key, new): (_, Vec<&str>, Value) = match &change {
        Change::Access(access) => {
            let name = serde_json::to_value(access)?;
            (&now.access.file, vec!["access"], name.as_str().unwrap_or_default().into())
        }
        Change::DesignReview(on) => (&now.design_review.file, vec!["design_review"], (*on).into()),
        Change::Connection { name, enabled } => {
            let fix = "Add it under [connections] in config.toml";
            let unknown = || Refusal::new(format!("There is no connection {name}"), fix);
            let connection = now.connections.get(name).ok_or_else(unknown)?;
            (&connection.file, vec!["connections", name, "enabled"], (*enabled).into())
        }
    };
    let mut document = parse(file)?;
    match key.iter().fold(document.as_item_mut(), |table, name| &mut table[name]) {
        Item::Value(old) => {
            let comments = old.decor().clone();
            *old = new;
            *old.decor_mut() = comments;
        }
        unset => *unset = value(new),
    }
    replace(file, &document.to_string()).with_context(|| format!("cannot save {}", file.display()))
}

/// The folder's file if it sets the key, since it would overrule the user's.
fn deciding_file(root: &Path, environment: &Environment, key: &[&str]) -> Result<PathBuf> {
    let own = root.join(FOLDER_FILE);
    let sets = key.iter().try_fold(parse(&own)?.as_item(), |table, name| table.get(name)).is_some();
    let users = user_folder(environment).filter(|_| !sets);
    Ok(users.map_or(own, |folder| folder.join("config.toml")))
}

fn parse(file: &Path) -> Result<DocumentMut> {
    match read_text(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(DocumentMut::new()),
        text => Ok(text?.parse()?),
    }
}

/// Whole or not at all, and through a link, as into a repository of dotfiles.
fn replace(file: &Path, text: &str) -> Result<()> {
    let file = file.canonicalize().unwrap_or(file.to_owned());
    let folder = file.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    let had_crlf = fs::read(&file).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
    draft.write_all(text.replace('\n', if had_crlf { "\r\n" } else { "\n" }).as_bytes())?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

//! The throwaway `.git` that lets agents and checks run git in a copy without reaching the user's repository.

use crate::{
    adapters::{files, git::WorkTree},
    domain::{ids::Oid, screening},
};
use anyhow::Result;
use std::{fs, os::unix::ffi::OsStrExt, path::PathBuf};

/// Replaces whatever `.git` is there. `unseen` are untracked paths that it should ignore.
pub fn write(files: &WorkTree, head: &Oid, refs: &[u8], unseen: &[PathBuf]) -> Result<()> {
    let (own, users) = (files.directory.join(".git"), files.repo.common_dir());
    files::remove(&own)?;
    for folder in ["", "objects", "objects/info", "refs", "info"] {
        fs::create_dir(own.join(folder))?;
    }
    fs::write(own.join("HEAD"), format!("{head}\n"))?;
    fs::write(own.join("config"), files.repo.config_for_copies())?;
    fs::write(own.join("packed-refs"), refs)?;
    fs::write(
        own.join("objects/info/alternates"),
        alternate(users.join("objects").as_os_str().as_bytes()),
    )?;
    for name in ["shallow", "info/attributes"] {
        if let Ok(content) = fs::read(users.join(name)) {
            fs::write(own.join(name), content)?;
        }
    }
    let mut ignored = fs::read(users.join("info/exclude")).unwrap_or_default();
    let exact = unseen.iter().map(|path| format!("/{}", globset::escape(&path.to_string_lossy())));
    for pattern in screening::BUILD_OUTPUT.iter().map(ToString::to_string).chain(exact) {
        ignored.extend(format!("\n{pattern}").bytes());
    }
    fs::write(own.join("info/exclude"), ignored)?;
    files::copy_with_time(&files.index, &own.join("index"))
}

/// Quoted only where it must be, since other readers than git do not unquote.
fn alternate(path: &[u8]) -> Vec<u8> {
    if !path.contains(&b'\n') {
        return [path, b"\n"].concat();
    }
    let escaped: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"\n").into()
}

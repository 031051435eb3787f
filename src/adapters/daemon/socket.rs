//! The daemon's Unix socket, in the state folder however long that folder's path is.

use crate::adapters::home::Home;
use std::{fs, io, os::unix::fs::symlink, path::PathBuf};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

const NAME: &str = "daemon.sock";
/// A socket's address holds 104 bytes on macOS and 108 on Linux, with a closing NUL.
const LONGEST_ADDRESS: usize = 103;

/// Only for the holder of the seat, to whom any earlier socket is stale.
pub fn listen(home: &Home) -> io::Result<UnixListener> {
    match fs::remove_file(home.root().join(NAME)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let (address, _link) = address(home)?;
    UnixListener::bind(address)
}

pub async fn connect(home: &Home) -> io::Result<UnixStream> {
    let (address, _link) = address(home)?;
    UnixStream::connect(address).await
}

/// A path that is too long is reached through a short link, needed only for the call itself.
fn address(home: &Home) -> io::Result<(PathBuf, Option<TempDir>)> {
    let direct = home.root().join(NAME);
    if direct.as_os_str().len() <= LONGEST_ADDRESS {
        return Ok((direct, None));
    }
    let short = tempfile::tempdir_in("/tmp")?;
    let link = short.path().join("home");
    symlink(home.root(), &link)?;
    Ok((link.join(NAME), Some(short)))
}

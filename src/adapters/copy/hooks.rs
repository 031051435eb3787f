//! Running the repository's commit hooks in a copy, where they can rewrite nothing of the user's.

use super::{Copy, own_git};
use crate::{
    adapters::{files, git::Repo},
    domain::screening::HOOKS_FOLDER,
};
use anyhow::{Context, Result};
use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

const MESSAGE: &str = ".git/COMMIT_EDITMSG";

/// In git's order, with git's arguments.
const HOOKS: [(&str, &[&str]); 3] = [
    ("pre-commit", &[]),
    ("prepare-commit-msg", &[MESSAGE, "message"]),
    ("commit-msg", &[MESSAGE]),
];

impl Copy {
    /// A shell command that does in the copy what `git commit` does before it commits. None if there are no hooks.
    pub fn commit_hooks(&self, repo: &Repo, message: &str) -> Result<Option<String>> {
        let source = repo.hooks_dir();
        let is_set = |name: &str| {
            source
                .join(name)
                .metadata()
                .is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
        };
        let hooks: Vec<_> = HOOKS.iter().filter(|(name, _)| is_set(name)).collect();
        if hooks.is_empty() || repo.folder().git_dir.is_none() {
            return Ok(None);
        }
        let filled = self.filled();
        let refs = fs::read(self.directory.join(".git/packed-refs")).unwrap_or_default();
        let unseen = [filled.included, self.made_by_setup()].concat();
        own_git::write(&self.work_tree(repo), &filled.head, &refs, &unseen)?;
        fs::write(self.directory.join(MESSAGE), format!("{}\n", message.trim_end()))?;

        let place = self.bring_hooks(repo, &source)?;
        let setting =
            format!("core.hooksPath={}", place.to_str().context("the hooks' path is not UTF-8")?);
        let mut commands = vec!["git add --all".to_owned()];
        for (name, arguments) in hooks {
            let words = ["git", "-c", &setting, "hook", "run", name, "--"];
            commands.push(shlex::try_join(words.iter().chain(*arguments).copied())?);
        }
        Ok(Some(commands.join(" && ")))
    }

    /// The message as the hooks left it.
    pub fn hooked_message(&self) -> Result<String> {
        let message =
            fs::read(self.directory.join(MESSAGE)).context("a commit hook removed the message")?;
        Ok(String::from_utf8_lossy(&message).trim_end().to_owned())
    }

    /// Takes the hooks from the user's side, where no worker has edited them. They go as deep into the
    /// copy as they lie in the checkout, since hooks find the project from their own path.
    fn bring_hooks(&self, repo: &Repo, source: &Path) -> Result<PathBuf> {
        // Husky's hooks are in `_`, and call the scripts in the folder above.
        let (source, inner) = match source.parent() {
            Some(parent) if source.ends_with("_") => (parent, "_"),
            _ => (source, ""),
        };
        let place = match source.strip_prefix(&repo.folder().root) {
            _ if source.starts_with(repo.common_dir()) => PathBuf::from(".git/hooks"),
            Ok(path) if path.iter().all(|name| name != "..") && path.file_name().is_some() => {
                let beside = path.with_file_name(HOOKS_FOLDER);
                if files::is_behind_link(&self.directory, &beside) {
                    HOOKS_FOLDER.into()
                } else {
                    beside
                }
            }
            _ => return Ok(source.join(inner)),
        };
        files::remove(&self.directory.join(&place))?;
        for path in
            files::list(source, |path, _| path.extension().is_none_or(|ending| ending != "sample"))
        {
            if source.join(&path).is_file() {
                files::copy_into_place(
                    &source.join(&path),
                    &self.directory.join(&place).join(&path),
                )?;
            }
        }
        Ok(place.join(inner))
    }
}

//! What a fenced step in a copy may touch.

use super::{Copy, folder_state};
use crate::{
    adapters::{files, home::Home},
    domain::{fence::Fence, folder::Folder},
};
use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

impl Copy {
    /// Ask after a fill. `granted` are absolute paths. No grant opens the state folder.
    pub fn fence(&self, home: &Home, folder: &Folder, granted: &[PathBuf]) -> Fence {
        let real = |path: &Path| {
            let existing = path.ancestors().find_map(|above| above.canonicalize().ok());
            existing.unwrap_or_default()
        };
        let state = real(home.root());
        let granted =
            granted.iter().filter(|path| path.is_absolute() && !real(path).starts_with(&state));
        let own = [self.directory.clone(), self.temporary_dir()];
        let writable = own.into_iter().chain(self.python_environment()).chain(granted.cloned());

        let mut hidden = vec![home.root().to_owned(), folder.root.clone(), folder.key.clone()];
        // The goal may have been started in a linked worktree.
        hidden.extend(folder.key.parent().filter(|_| folder.key.ends_with(".git")).map(Into::into));

        let objects = match folder.git_dir {
            Some(_) => folder.key.join("objects"),
            None => folder_state(home, folder).join("plain.git/objects"),
        };
        let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        let mut readable: Vec<_> = borrowed.lines().map(|other| objects.join(other)).collect();
        readable.extend([objects].into_iter().chain(self.python_underneath()));
        readable.extend(objects_of_submodules(&folder.key.join("modules")));
        Fence { writable: writable.collect(), hidden, readable }
    }
}

fn objects_of_submodules(modules: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let _never_breaks = files::walk(modules, &mut |path, entry| {
        let is_in_git_dir = entry.path().with_file_name("HEAD").exists();
        found.extend((is_in_git_dir && path.ends_with("objects")).then(|| entry.path()));
        ControlFlow::Continue(!is_in_git_dir || path.ends_with("modules"))
    });
    found
}

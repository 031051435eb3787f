//! What keeps a copy's steps apart from other copies and from the user's checkout.

use super::{Copy, digest};
use crate::{
    adapters::{
        files,
        git::{INHERITED, NO_PROMPTS},
    },
    domain::{environment::Environment, folder::Folder},
};
use anyhow::{Context, Result, ensure};
use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
};

/// Ranges of ports lie below those that the system hands out by itself.
const FIRST_PORT: u16 = 20_000;
const PORTS_EACH: u16 = 20;
const RANGES: u16 = 600;

/// A socket's path has about 104 bytes, and programs add some 50 to TMPDIR.
const LONGEST_TMPDIR: usize = 52;

/// These would send every copy's output or installs to one place.
const SHARED_PLACES: &[&str] = &[
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "PYTHONPYCACHEPREFIX",
    "MYPY_CACHE_DIR",
    "UV_PROJECT_ENVIRONMENT",
    "OLDPWD",
];

impl Copy {
    /// What to set, or with None to unset, for a step in this copy. Ask after a fill.
    pub fn variables(
        &self,
        folder: &Folder,
        env: &Environment,
    ) -> BTreeMap<String, Option<String>> {
        let mut changed: BTreeMap<_, _> = env
            .0
            .iter()
            .filter_map(|(name, value)| {
                Some((name.clone(), Some(self.redirect(folder, env, name, value)?)))
            })
            .collect();
        let unset = INHERITED.iter().chain(SHARED_PLACES).filter(|name| env.get(name).is_some());
        changed.extend(unset.map(|name| (name.to_string(), None)));

        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let mut set = vec![
            ("LEADHAND_COPY", self.label()),
            ("COMPOSE_PROJECT_NAME", self.label()),
            ("PWD", shown(&self.directory)),
            ("TMPDIR", shown(&self.temporary_dir())),
            ("GIT_CEILING_DIRECTORIES", shown(&self.state)),
            ("EDITOR", "true".to_owned()),
            ("VISUAL", "true".to_owned()),
        ];
        set.extend(NO_PROMPTS.iter().map(|(name, value)| (*name, value.to_string())));
        if let Some(port) = self.filled().first_port {
            set.extend(
                [
                    ("PORT", port),
                    ("LEADHAND_PORT", port),
                    ("LEADHAND_PORT_LAST", port + PORTS_EACH - 1),
                ]
                .map(|(name, port)| (name, port.to_string())),
            );
        }
        if self.cargo_output_is_redirected(env) {
            set.extend(
                ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"]
                    .map(|name| (name, shown(&self.directory.join("target")))),
            );
        }
        let (bin, sources) =
            (self.python_environment().map(|venv| venv.join("bin")), self.python_sources());
        set.extend(self.python_environment().map(|venv| ("VIRTUAL_ENV", shown(&venv))));
        for (name, first) in [("PATH", bin), ("PYTHONPATH", sources)] {
            let rest = changed
                .get(name)
                .and_then(Option::as_deref)
                .or(env.get(name))
                .filter(|rest| !rest.is_empty());
            set.extend(first.map(|first| {
                (name, rest.map_or(shown(&first), |rest| format!("{}:{rest}", shown(&first))))
            }));
        }
        changed.extend(set.into_iter().map(|(name, value)| (name.to_owned(), Some(value))));
        changed
    }

    /// A search path with its entries inside the checkout moved to the copy, if it has any.
    fn redirect(
        &self,
        folder: &Folder,
        env: &Environment,
        name: &str,
        value: &str,
    ) -> Option<String> {
        // In a repository of dotfiles, everything that the user has installed lies inside the checkout.
        let holds_home =
            env.get("HOME").is_some_and(|home| Path::new(home).starts_with(&folder.root));
        if holds_home
            || !(name.ends_with("PATH")
                || ["PERL5LIB", "RUBYLIB", "BUNDLE_GEMFILE", "GOWORK"].contains(&name))
        {
            return None;
        }
        let moved = |entry: &str| {
            let path = Path::new(entry);
            let real =
                path.is_absolute().then(|| path.canonicalize().unwrap_or(path.to_owned()))?;
            let inside = real.strip_prefix(&folder.root).ok()?;
            Some(
                self.directory
                    .join(inside)
                    .components()
                    .collect::<PathBuf>()
                    .to_string_lossy()
                    .into_owned(),
            )
        };
        let entries: Vec<_> =
            value.split(':').map(|entry| moved(entry).unwrap_or(entry.to_owned())).collect();
        Some(entries.join(":")).filter(|redirected| redirected != value)
    }

    /// By a Cargo configuration, which only a variable can overrule.
    fn cargo_output_is_redirected(&self, env: &Environment) -> bool {
        let default_home = || env.get("HOME").map(|home| Path::new(home).join(".cargo"));
        let cargo_home = env.get("CARGO_HOME").map(PathBuf::from).or_else(default_home);
        let mut folders =
            self.directory.ancestors().map(|above| above.join(".cargo")).chain(cargo_home);
        folders.any(|folder| {
            let config = fs::read_to_string(folder.join("config.toml")).unwrap_or_default();
            config.contains("target-dir") || config.contains("build-dir")
        })
    }

    pub(super) fn temporary_dir(&self) -> PathBuf {
        let own = self.home.root().join("tmp").join(digest(&self.state));
        if own.as_os_str().len() <= LONGEST_TMPDIR {
            return own;
        }
        format!("/tmp/leadhand-{}/{}", rustix::process::geteuid().as_raw(), digest(&self.state))
            .into()
    }

    /// Empties the temporary folder, and returns the first of the copy's ports.
    pub(super) fn prepare_surroundings(&self) -> Result<u16> {
        let temporary = self.own_temporary_dir()?;
        let is_empty = !temporary.is_symlink()
            && fs::read_dir(&temporary).is_ok_and(|mut entries| entries.next().is_none());
        if !is_empty {
            files::remove(&temporary)?;
            files::create_private(&temporary)?;
        }
        self.filled().first_port.map_or_else(|| self.claim_ports(), Ok)
    }

    pub(super) fn release_surroundings(&self) -> Result<()> {
        if let Some(port) = self.filled().first_port {
            files::remove(&self.port_claim(port))?;
        }
        files::remove(&self.own_temporary_dir()?)
    }

    /// In /tmp, someone else could have taken the name first.
    fn own_temporary_dir(&self) -> Result<PathBuf> {
        let temporary = self.temporary_dir();
        let parent = temporary.parent().context("a temporary folder has a parent")?;
        files::create_private(parent)?;
        let about = parent.symlink_metadata()?;
        let is_ours = about.is_dir() && about.uid() == rustix::process::geteuid().as_raw();
        ensure!(is_ours, "{} belongs to someone else: have it removed", parent.display());
        Ok(temporary)
    }

    /// A claim is a link to the copy, which only one can create. The search starts at a place of the
    /// copy's own, so that other state folders on the machine seldom meet it.
    fn claim_ports(&self) -> Result<u16> {
        files::create_private(&self.home.root().join("ports"))?;
        let start = u16::from_str_radix(&digest(&self.state)[..4], 16)? % RANGES;
        let mut ports = (0..RANGES).map(|step| FIRST_PORT + (start + step) % RANGES * PORTS_EACH);
        let claimed = ports.find(|port| {
            let claim = self.port_claim(*port);
            if claim.is_symlink() && !claim.exists() {
                fs::remove_file(&claim).ok();
            }
            symlink(&self.state, &claim).is_ok()
                || fs::read_link(&claim).is_ok_and(|to| to == self.state)
        });
        claimed.context("every range of ports belongs to a copy: run `leadhand gc`")
    }

    fn port_claim(&self, port: u16) -> PathBuf {
        self.home.root().join("ports").join(port.to_string())
    }
}

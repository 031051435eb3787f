//! A virtual environment for each copy, laid over the user's Python.
//!
//! It sees every package that the user has installed. Their editable installs lead to the copy instead
//! of the checkout, and whatever a step installs stays in it.

use super::Copy;
use crate::{
    adapters::{files, git::Repo},
    domain::project,
};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::{
    fs,
    io::Read,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, SystemTime},
};

const RECORD: &str = "python.json";

const QUESTION: &str = "import json, sys, sysconfig as c; print(json.dumps({\
    'program': getattr(sys, '_base_executable', sys.executable), 'version': '%d.%d.%d' % sys.version_info[:3], \
    'scripts': c.get_path('scripts'), 'sites': [p for p in sys.path if p.endswith('-packages')]}))";

#[derive(Deserialize)]
struct Python {
    program: PathBuf,
    version: String,
    scripts: PathBuf,
    sites: Vec<PathBuf>,
}

/// What the environment was built from.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    asked: PathBuf,
    checkout: PathBuf,
    sites: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Copy {
    pub(super) fn python_environment(&self) -> Option<PathBuf> {
        self.state.join(RECORD).exists().then(|| self.state.join("venv"))
    }

    /// The user's environment that the copy's is laid over, which may lie in their checkout.
    pub(super) fn python_underneath(&self) -> Option<PathBuf> {
        let built: Record = self.load(RECORD);
        let prefix = built.asked.ancestors().nth(2)?;
        (prefix.starts_with(&built.checkout) && prefix != built.checkout).then(|| prefix.into())
    }

    /// Where a project with the `src` layout imports itself from, installed or not.
    pub(super) fn python_sources(&self) -> Option<PathBuf> {
        let sources = self.directory.join("src");
        let is_package = |entry: fs::DirEntry| entry.path().join("__init__.py").exists();
        let applies = self.python_environment().is_some() && !sources.join("__init__.py").exists();
        (applies && files::entries(&sources).any(is_package)).then_some(sources)
    }

    pub(super) async fn prepare_python(&self, repo: &Repo) -> Result<()> {
        let Some(asked) = self.users_python(repo) else {
            return files::remove(&self.state.join(RECORD));
        };
        let checkout = repo.folder().root.clone();
        let built: Record = self.load(RECORD);
        let is_unchanged = built.sites.iter().all(|(site, time)| changed_at(site) == *time);
        if built.asked == asked && built.checkout == checkout && is_unchanged {
            return Ok(());
        }
        files::remove(&self.state.join(RECORD))?;
        let python = match describe(&asked, repo, &self.directory).await {
            Ok(python) => python,
            Err(error) => {
                // The project's own commands will fail in the same way, and say so to the user.
                tracing::warn!("{} does not run: {error:#}", asked.display());
                return Ok(());
            }
        };
        let copy = self.clone();
        files::blocking(move || {
            copy.forget_setup()?;
            copy.build_environment(&python, &checkout)?;
            let sites = python.sites.iter().map(|site| (site.clone(), changed_at(site))).collect();
            copy.store(RECORD, &Record { asked, checkout, sites })
        })
        .await
    }

    /// The active environment's, else in a Python project that of its usual environment or the one on PATH.
    fn users_python(&self, repo: &Repo) -> Option<PathBuf> {
        let within = |venv: PathBuf| Some(venv.join("bin/python")).filter(|python| python.exists());
        if let Some(active) = repo.env().get("VIRTUAL_ENV").and_then(|venv| within(venv.into())) {
            return Some(active);
        }
        project::PYTHON_MANIFESTS.iter().find(|name| self.directory.join(name).exists())?;
        let usual = [".venv", "venv"].iter().find_map(|name| within(repo.folder().root.join(name)));
        usual.or_else(|| which::which_in("python3", repo.env().get("PATH"), "/").ok())
    }

    fn build_environment(&self, python: &Python, checkout: &Path) -> Result<()> {
        let venv = self.state.join("venv");
        let release =
            format!("python{}", python.version.rsplit_once('.').context("no Python version")?.0);
        let (bin, site) = (venv.join("bin"), venv.join("lib").join(&release).join("site-packages"));
        files::remove(&venv)?;
        fs::create_dir_all(&bin)?;
        fs::create_dir_all(&site)?;
        symlink("lib", venv.join("lib64"))?;
        let home = python.program.parent().context("Python lies in no folder")?.display();
        let settings = format!(
            "home = {home}\ninclude-system-site-packages = false\nversion = {}\n",
            python.version
        );
        fs::write(venv.join("pyvenv.cfg"), settings)?;

        let own_python = bin.join("python").to_string_lossy().into_owned();
        // A first line can hold neither a space nor a long path. To Python these lines are a string.
        let first_lines = format!(
            "#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n",
            shlex::try_quote(&own_python)?
        );
        let pip = "import runpy\nrunpy.run_module('pip', run_name='__main__')\n";
        let pips = ["pip", "pip3"].map(|name| (name.into(), pip.to_owned()));
        let scripts = files::entries(&python.scripts)
            .filter_map(|entry| Some((entry.file_name(), script_body(&entry.path())?)));
        for (name, body) in scripts.chain(pips) {
            fs::write(bin.join(&name), format!("{first_lines}{body}"))?;
            fs::set_permissions(bin.join(&name), fs::Permissions::from_mode(0o755))?;
        }
        for name in ["python", "python3", &release] {
            files::remove(&bin.join(name))?;
            symlink(&python.program, bin.join(name))?;
        }
        // Programs that are not Python, such as ruff, would leave PATH along with a `.venv` in the checkout.
        if python.scripts.starts_with(checkout) {
            for entry in files::entries(&python.scripts) {
                let is_activation =
                    entry.file_name().to_string_lossy().to_lowercase().starts_with("activate");
                if !is_activation && !bin.join(entry.file_name()).exists() {
                    symlink(entry.path(), bin.join(entry.file_name()))?;
                }
            }
        }
        self.link_packages(python, checkout, &site)
    }

    /// A folder that a `.pth` file names is searched, but its own `.pth` files are not read: those are
    /// the editable installs, and they are brought over with the copy in place of the checkout.
    fn link_packages(&self, python: &Python, checkout: &Path, site: &Path) -> Result<()> {
        let whole_path = regex::Regex::new(&format!(
            r#"(?m){}(/|['"]|$)"#,
            regex::escape(&checkout.to_string_lossy())
        ))?;
        let mut searched = String::new();
        for theirs in python.sites.iter().rev() {
            for entry in files::entries(theirs) {
                let name = entry.file_name().to_string_lossy().into_owned();
                let leads_elsewhere =
                    name.ends_with(".pth") || name.contains("_editable_") && name.ends_with(".py");
                if let Some(text) =
                    leads_elsewhere.then(|| fs::read_to_string(entry.path()).ok()).flatten()
                {
                    let to_copy = |found: &regex::Captures| {
                        format!("{}{}", self.directory.display(), &found[1])
                    };
                    // Named to be read after the list of folders, whose modules it may import.
                    let name = if name.ends_with(".pth") { format!("1-{name}") } else { name };
                    fs::write(site.join(name), &*whole_path.replace_all(&text, to_copy))?;
                }
            }
            searched.insert_str(0, &format!("{}\n", theirs.display()));
        }
        Ok(fs::write(site.join("0-installed.pth"), searched)?)
    }
}

async fn describe(python: &Path, repo: &Repo, directory: &Path) -> Result<Python> {
    let mut command = tokio::process::Command::new(python);
    // In the copy, where a version manager finds the project's choice; without its modules on the path.
    command.args(["-c", &format!("import sys; sys.path[:] = filter(None, sys.path); {QUESTION}")]);
    command.current_dir(directory).env_clear().envs(&repo.env().0).env_remove("PYTHONPATH");
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(Duration::from_secs(30), output).await??;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// A Python script without the lines that choose its interpreter.
fn script_body(path: &Path) -> Option<String> {
    let mut start = [0; 2];
    fs::File::open(path).ok()?.read_exact(&mut start).ok().filter(|()| &start == b"#!")?;
    let script = fs::read_to_string(path).ok()?;
    let (first, rest) = script.split_once('\n')?;
    let body = if rest.starts_with("'''exec'") {
        rest.split_once("' '''\n")?.1
    } else {
        first.contains("python").then_some(rest)?
    };
    Some(body.to_owned())
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|about| about.modified()).ok()
}

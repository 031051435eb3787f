//! Stand-ins for the programs of denied commands, first on a step's PATH.
//!
//! Each is a script that starts this program again, which refuses or becomes the real one.

use super::folder::StepFolder;
use crate::domain::{deny::Rule, environment::Environment};
use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

/// The first argument that makes this program a shim.
pub const COMMAND: &str = "shim";

const PROGRAMS: &str = "bin";
const RULES: &str = "rules.json";
/// Holds the number of a rule for each time that it was broken. The arguments could hold a secret.
const RECORD: &str = "broken";
const LONGEST_RECORD: u64 = 4096;

/// As a shell has them.
const NOT_ALLOWED: u8 = 126;
const NOT_FOUND: u8 = 127;

pub struct Shims {
    folder: PathBuf,
    /// This program's file.
    pub program: PathBuf,
}

impl Shims {
    /// Puts them on `env`'s PATH. `None` if there is nothing to deny.
    pub fn install(
        step: &StepFolder,
        denied: &[String],
        env: &mut Environment,
    ) -> io::Result<Option<Self>> {
        if denied.is_empty() {
            return Ok(None);
        }
        // After an upgrade, Linux says so of the old file, and the new one has its name.
        let program = env::current_exe()?.to_string_lossy().trim_end_matches(" (deleted)").into();
        let shims = Self { folder: step.path().join("shims"), program };
        let programs = shims.folder.join(PROGRAMS);
        let first = env::join_paths([&programs]).map_err(io::Error::other)?;
        fs::create_dir_all(&programs)?;
        fs::write(shims.folder.join(RULES), serde_json::to_vec(denied)?)?;
        fs::write(shims.record(), "")?;
        let start = format!("exec {} {COMMAND} {}", quoted(&shims.program), quoted(&shims.folder));
        for rule in denied.iter().filter_map(|rule| Rule::parse(rule)) {
            let shim = programs.join(&rule.program);
            fs::write(&shim, format!("#!/bin/sh\n{start} {} \"$@\"\n", quoted(&rule.program)))?;
            fs::set_permissions(shim, fs::Permissions::from_mode(0o755))?;
        }
        let path = format!("{}:{}", first.display(), env.get("PATH").unwrap_or("/usr/bin:/bin"));
        env.0.insert("PATH".into(), path);
        shims.outlast_profiles(env)?;
        Ok(Some(shims))
    }

    pub fn record(&self) -> PathBuf {
        self.folder.join(RECORD)
    }

    /// The rules that the step has run into.
    pub fn denials(&self, denied: &[String]) -> Vec<String> {
        let mut record = String::new();
        let _ = File::open(self.record())
            .and_then(|file| file.take(LONGEST_RECORD).read_to_string(&mut record));
        let broken: BTreeSet<usize> = record.lines().flat_map(str::parse).collect();
        broken.into_iter().filter_map(|number| denied.get(number).cloned()).collect()
    }

    /// A login shell's profile may replace PATH. Bash and zsh can be made to read a file after it.
    fn outlast_profiles(&self, env: &mut Environment) -> io::Result<()> {
        let programs = quoted(self.folder.join(PROGRAMS));
        let put_first = format!(
            "case \"$PATH\" in {programs}:*) ;; *) export PATH={programs}:\"$PATH\" ;; esac\n"
        );
        let own = |name: &str| env.get(name).filter(|value| !value.is_empty());
        let read = |file: &str| format!("if [ -r {file} ]; then . {file}; fi\n");

        let for_bash = self.folder.join("bash");
        let earlier = own("BASH_ENV").map(|file| read(&quoted(file))).unwrap_or_default();
        fs::write(&for_bash, earlier + &put_first)?;

        // The user's own files may move ZDOTDIR, so each hands it on to the next.
        let users = own("ZDOTDIR").map_or("\"$HOME\"".to_owned(), quoted);
        for name in [".zshenv", ".zprofile", ".zshrc", ".zlogin"] {
            let script = format!(
                "ZDOTDIR=${{leadhand_zdotdir-{users}}}\n{}leadhand_zdotdir=$ZDOTDIR\nZDOTDIR={}\n{put_first}",
                read(&format!("\"$ZDOTDIR/{name}\"")),
                quoted(&self.folder),
            );
            fs::write(self.folder.join(name), script)?;
        }
        for (name, path) in [("BASH_ENV", &for_bash), ("ZDOTDIR", &self.folder)] {
            env.0.insert(name.into(), path.to_string_lossy().into_owned());
        }
        // A first-level bash whose input is a socket, as Node's pipes are, reads .bashrc instead.
        env.0.insert("SHLVL".into(), "1".into());
        Ok(())
    }
}

/// Runs as `leadhand shim <folder> <program> <arguments>`.
pub fn main(folder: &Path, program: &str, arguments: &[OsString]) -> ExitCode {
    let (status, why) = match broken_rule(folder, program, arguments) {
        Ok(Some(rule)) => (
            NOT_ALLOWED,
            format!(
                "the user's deny rules forbid `{rule}`. Do not work around that: \
                 go on without it, or say that you are blocked."
            ),
        ),
        Ok(None) => match real(&folder.join(PROGRAMS), program) {
            Some(real) => {
                (NOT_ALLOWED, format!("{program}: {}", Command::new(real).args(arguments).exec()))
            }
            None => (NOT_FOUND, format!("{program}: command not found")),
        },
        Err(error) => (NOT_ALLOWED, format!("cannot read the deny rules for {program}: {error}")),
    };
    let _ = writeln!(io::stderr(), "leadhand: {why}");
    status.into()
}

fn broken_rule(folder: &Path, program: &str, arguments: &[OsString]) -> io::Result<Option<String>> {
    let denied: Vec<String> = serde_json::from_slice(&fs::read(folder.join(RULES))?)?;
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let forbids = |rule: &str| Rule::parse(rule).is_some_and(|rule| rule.forbids(program, &words));
    let Some((number, rule)) = denied.into_iter().enumerate().find(|(_, rule)| forbids(rule))
    else {
        return Ok(None);
    };
    // An app's own sandbox may keep this from being written.
    let record = File::options().append(true).open(folder.join(RECORD));
    let _ = record.and_then(|mut record| record.write_all(format!("{number}\n").as_bytes()));
    Ok(Some(rule))
}

/// What is on PATH before the shims has had its turn, and could only call them again.
fn real(shims: &Path, program: &str) -> Option<PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
    let own = folders.iter().position(|folder| folder == shims);
    let (passed, rest) = folders.split_at(own.map_or(0, |own| own + 1));
    let is_shims = |folder: &PathBuf| folder.canonicalize().ok() == shims.canonicalize().ok();
    let path = rest.iter().filter(|folder| !passed.contains(folder));
    let found = which::which_in_all(program, env::join_paths(path).ok(), ".").ok()?;
    found.into_iter().find(|file| !file.parent().is_some_and(|folder| is_shims(&folder.into())))
}

fn quoted(word: impl AsRef<Path>) -> String {
    format!("'{}'", word.as_ref().to_string_lossy().replace('\'', r"'\''"))
}

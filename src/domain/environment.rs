//! The variables that a goal's steps run with: those of the command that started or last resumed it.

use super::secrets::{self, Secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, path::PathBuf};

/// May hold secrets, so it lives in memory and crosses only the daemon's socket.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Environment(pub BTreeMap<String, String>);

/// What the journal may keep of an [`Environment`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredEnvironment {
    pub open: BTreeMap<String, String>,
    /// The names of the variables whose values were not kept.
    pub withheld: Vec<String>,
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The folder that `variable` names, or else `usual` in the user's home.
    pub fn place(&self, variable: &str, usual: &str) -> Option<PathBuf> {
        let named = |name| self.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        named(variable).or_else(|| Some(named("HOME")?.join(usual)))
    }

    /// With these variables set, or unset where they have no value.
    pub fn with(&self, variables: impl IntoIterator<Item = (String, Option<String>)>) -> Self {
        let mut all = self.0.clone();
        for (name, value) in variables {
            _ = match value {
                Some(value) => all.insert(name, value),
                None => all.remove(&name),
            };
        }
        Self(all)
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::among(self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    }

    pub fn stored(&self) -> StoredEnvironment {
        let secrets = self.secrets();
        let (withheld, open): (BTreeMap<_, _>, _) =
            self.0.clone().into_iter().partition(|(name, value)| {
                secrets::may_be_credential(name, value) || secrets.find(value).is_some()
            });
        StoredEnvironment { open, withheld: withheld.into_keys().collect() }
    }
}

impl StoredEnvironment {
    /// The whole environment again, if `source` has every withheld value.
    pub fn restore(&self, source: &Environment) -> Option<Environment> {
        let mut whole = self.open.clone();
        for name in &self.withheld {
            whole.insert(name.clone(), source.get(name)?.to_owned());
        }
        Some(Environment(whole))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_withheld_and_restored_from_another_source() {
        let whole = Environment::from_iter([
            ("PATH", "/bin"),
            ("PASSWORD", "postgres"),
            ("DATABASE_URL", "postgres://app:hunter2@db/app"),
            ("SSH_AUTH_SOCK", "/run/agent"),
        ]);
        let stored = whole.stored();
        assert_eq!(stored.withheld, ["DATABASE_URL", "PASSWORD"]);
        assert_eq!(stored.restore(&Environment::default()), None);
        assert_eq!(stored.restore(&whole), Some(whole));
    }
}

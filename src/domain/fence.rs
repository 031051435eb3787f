//! What a fenced step may touch. Whatever a fence does not name, the step may read but not change.

use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

/// Each path stands for all that is under it, up to a path further down that says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fence {
    /// The copy, and the paths that the user has granted.
    pub writable: Vec<PathBuf>,
    /// The user's checkout and leadhand's state.
    pub hidden: Vec<PathBuf>,
    /// Exceptions inside what is hidden.
    pub readable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Hidden,
    Read,
    Write,
}

/// Every path comes before those under it.
pub type Zones = BTreeMap<PathBuf, Reach>;

impl Fence {
    /// `resolve` gives a path's real name, if it exists. A path that is named twice gets the wider reach.
    pub fn zones(&self, resolve: impl Fn(&PathBuf) -> Option<PathBuf>) -> Zones {
        let lists = [
            (&self.hidden, Reach::Hidden),
            (&self.readable, Reach::Read),
            (&self.writable, Reach::Write),
        ];
        let mut zones = Zones::new();
        for (paths, reach) in lists {
            zones.extend(paths.iter().filter_map(&resolve).map(|path| (path, reach)));
        }
        zones
    }
}

/// The zones as a profile for macOS's `sandbox-exec`, in which the last rule that matches decides.
pub fn seatbelt_profile(zones: &Zones) -> String {
    let mut profile = String::from(
        "(version 1)\n(allow default)\n(deny file-write*)\n(allow file-write* (subpath \"/dev\"))\n",
    );
    for (path, reach) in zones {
        let path = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        let from = |least| if *reach >= least { "allow" } else { "deny" };
        let (read, write) = (from(Reach::Read), from(Reach::Write));
        // Metadata stays readable, since the way to a copy leads through the state folder.
        profile += &format!("({read} file-read-data (subpath \"{path}\"))\n");
        profile +=
            &format!("({read} network-outbound (remote unix-socket (subpath \"{path}\")))\n");
        profile += &format!("({write} file-write* (subpath \"{path}\"))\n");
    }
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_path_has_the_last_word() {
        let fence = Fence {
            writable: vec!["/home/state/\"copy\"".into(), "/home".into(), "/gone".into()],
            hidden: vec!["/home/state".into()],
            readable: vec!["/home".into()],
        };
        let zones = fence.zones(|path| Some(path.clone()).filter(|path| !path.ends_with("gone")));
        let profile = seatbelt_profile(&zones);
        let writes: Vec<_> = profile.lines().filter(|rule| rule.contains("file-write*")).collect();
        assert_eq!(
            writes[2..],
            [
                r#"(allow file-write* (subpath "/home"))"#,
                r#"(deny file-write* (subpath "/home/state"))"#,
                r#"(allow file-write* (subpath "/home/state/\"copy\""))"#,
            ]
        );
    }
}

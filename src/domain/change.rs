//! How two trees differ.

use super::ids::Oid;
use serde::{Deserialize, Serialize};

/// One path that was added, changed or removed. A rename is a removal and an addition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

/// What a tree holds at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: u32,
    pub oid: Oid,
}

impl Entry {
    pub const FILE: u32 = 0o100644;
    pub const EXECUTABLE: u32 = 0o100755;
    pub const SUBMODULE: u32 = 0o160000;

    /// Neither a link nor a submodule.
    pub fn is_file(&self) -> bool {
        matches!(self.mode, Self::FILE | Self::EXECUTABLE)
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == Self::SUBMODULE
    }
}

/// Whether a path holds prose or its pictures, which no check could judge. In doubt it does not.
pub fn is_documentation(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let within = |names: &[&str]| folders.split('/').any(|folder| names.contains(&folder));
    if within(&["test", "tests", "testdata", "fixtures", "snapshots", "__tests__", "__snapshots__"])
    {
        return false;
    }
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let customary = [
        "readme",
        "license",
        "licence",
        "copying",
        "notice",
        "authors",
        "changelog",
        "changes",
        "news",
    ];
    match extension {
        "md" | "markdown" | "rst" | "adoc" => true,
        "" => customary.contains(&stem.split('-').next().unwrap_or(stem)) && folders.is_empty(),
        "txt" if stem == "cmakelists" || stem.contains("requirements") => false,
        "txt" => customary.contains(&stem) || within(&["doc", "docs"]),
        "png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" => within(&["doc", "docs"]),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_documentation_and_what_programs_read_is_not() {
        for path in ["README.md", "LICENSE-MIT", "docs/a.txt", "docs/img/a.png", "src/NOTES.rst"] {
            assert!(is_documentation(path), "{path}");
        }
        for path in ["docs/conf.py", "docs/requirements.txt", "a.txt", "tests/a.md", "bin/news"] {
            assert!(!is_documentation(path), "{path}");
        }
    }
}

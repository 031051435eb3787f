//! What builds and tests write to outside their copy.

use crate::domain::environment::Environment;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// A tool, the variable that moves its folder, that folder in the home, and its caches in there.
/// Its settings and installed programs are left out, since they run unfenced later.
const CACHES: &[(&str, &str, &str, &[&str])] = &[
    ("sh", "XDG_CACHE_HOME", ".cache", &[""]),
    ("cargo", "CARGO_HOME", ".cargo", &["registry", "git"]),
    ("npm", "npm_config_cache", ".npm", &[""]),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", &["store"]),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
    ("bun", "BUN_INSTALL", ".bun", &["install/cache"]),
    ("go", "GOPATH", "go", &["pkg"]),
    ("java", "GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper", ".tmp"]),
    ("java", "MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
    ("dotnet", "NUGET_PACKAGES", ".nuget/packages", &[""]),
    ("xcodebuild", "", "Library", &["Caches", "Developer/Xcode/DerivedData"]),
];

/// Each of these names a cache, where it is set.
const MOVED_CACHES: &[&str] = &[
    "CCACHE_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
    "SCCACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
];

/// Without these, Cargo would share its downloads with other runs and take no lock.
const CARGO_FILES: &[&str] = &[".package-cache", ".package-cache-mutate"];

/// The package caches. Those of an installed tool are made if they are missing, since a step cannot.
pub fn for_builds(env: &Environment) -> Vec<PathBuf> {
    let named = |name: &str| env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let mut paths: Vec<_> = MOVED_CACHES.iter().filter_map(|name| named(name)).collect();
    for (tool, variable, usual, caches) in CACHES {
        let Some(folder) = env.place(variable, usual) else {
            continue;
        };
        // Few who have Java use both of its build tools.
        let is_in_use = || {
            folder.exists()
                || *tool != "java" && which::which_in(tool, env.get("PATH"), "/").is_ok()
        };
        for cache in caches.iter().map(|cache| folder.join(cache)) {
            if cache.exists() || is_in_use() && fs::create_dir_all(&cache).is_ok() {
                paths.push(cache);
            }
        }
        if *tool == "cargo" {
            paths.extend(
                CARGO_FILES.iter().map(|name| folder.join(name)).filter(|file| touch(file)),
            );
        }
    }
    paths
}

fn touch(file: &Path) -> bool {
    fs::File::options().create(true).append(true).open(file).is_ok()
}

/// Graphics cards and virtualisation, for the tests that use them.
#[cfg(target_os = "linux")]
pub fn special_devices() -> impl Iterator<Item = PathBuf> {
    let wanted = crate::adapters::files::entries(Path::new("/dev")).filter(|entry| {
        let name = entry.file_name();
        ["dri", "kfd", "kvm", "nvidia"].iter().any(|kind| name.to_string_lossy().starts_with(kind))
    });
    wanted.map(|entry| entry.path())
}

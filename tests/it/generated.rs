//! Files that are made from the code. `UPDATE_DOCS=1` writes them again.

use std::{env, fs, path::Path};

#[track_caller]
pub fn assert_current(file: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, expected).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == expected,
        "{file} has drifted: run `UPDATE_DOCS=1 cargo test generated`"
    );
}

#[test]
fn the_command_reference_is_the_help() {
    assert_current("docs/commands.md", &leadhand::cli::reference());
}

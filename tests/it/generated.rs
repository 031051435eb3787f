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

#[test]
fn the_configurations_schema_is_that_of_the_settings() {
    let schema = schemars::schema_for!(leadhand::domain::settings::Settings);
    assert_current("config/config.schema.json", &format!("{:#}\n", schema.as_value()));
}

#[test]
fn the_openapi_description_is_current_and_has_every_route() {
    let description = leadhand::api::openapi::description();
    assert_current("docs/openapi.json", &format!("{description:#}\n"));
    let sources = ["routes", "live", "server"].map(|name| {
        fs::read_to_string(format!("{}/src/api/{name}.rs", env!("CARGO_MANIFEST_DIR"))).unwrap()
    });
    for route in sources.iter().flat_map(|source| source.split(".route(").skip(1)) {
        let path = route.split('"').nth(1).unwrap();
        assert!(description["paths"][path].is_object(), "{path} is not described");
    }
}

#[test]
fn the_metrics_reference_is_the_catalogue() {
    assert_current("docs/metrics.md", &leadhand::domain::metrics::reference());
}

#[test]
fn the_man_pages_are_written_into_a_new_directory() {
    let world = crate::support::World::empty();
    world.leadhand(&["man", "pages"]).expect(0);
    assert!(
        fs::read_to_string(world.repo.join("pages/leadhand-run.1")).unwrap().contains("constraint")
    );
}

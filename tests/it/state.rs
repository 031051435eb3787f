//! A state folder that cannot be used gives a clear error, and loses nothing more.

use crate::support::World;
use std::fs;

#[test]
fn a_damaged_or_newer_database_is_named_and_left_as_it_is() {
    let world = World::new();
    let goal = world.run().expect(0).last();
    world.json(&["down"]);
    let file = world.path("state/state.db");
    let set_version = |version| {
        rusqlite::Connection::open(&file)
            .unwrap()
            .pragma_update(None, "user_version", version)
            .unwrap()
    };

    set_version(99);
    let newer = world.leadhand(&["goals"]).expect(1).stderr;
    assert!(newer.contains("state.db") && newer.contains("upgrade leadhand"), "{newer}");
    set_version(1);
    let whole = fs::read(&file).unwrap();

    let damaged = [b"not a database!!", &whole[16..]].concat();
    fs::write(&file, &damaged).unwrap();
    let error = world.leadhand(&["goals"]).expect(1).stderr;
    assert!(
        error.contains("state.db") && error.contains("not a database") && error.contains("aside"),
        "{error}"
    );
    assert!(fs::read(&file).unwrap() == damaged);

    fs::write(&file, whole).unwrap();
    assert_eq!(world.json(&["status"])["tip"], goal["tip"]);
}

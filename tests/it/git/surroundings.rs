//! Setup, included files and variables.

use super::*;
use leadhand::adapters::project::shares_database;

impl Work<'_> {
    fn set_up(&self, setup: &str) -> bool {
        let needed = self.copy.setup_needed(setup).unwrap();
        if needed {
            self.sh(setup);
            self.copy.setup_done(setup).unwrap();
        }
        needed
    }
}

#[tokio::test]
async fn setup_runs_once_and_again_when_what_it_depends_on_changes() {
    let world = World::new("echo 1 >src/yarn.lock; save");
    let (work, newer) = world.result("echo 2 >src/yarn.lock").await;
    let setup = "mkdir -p src/deps; touch src/deps/x";
    work.refill().await;
    assert!(!work.set_up(""));
    assert!(work.set_up(setup));
    work.sh("touch c");
    assert_eq!(work.changed().await, ["c"]);
    work.refill().await;
    assert_eq!(work.files(), "./a ./src/b ./src/deps/x ./src/yarn.lock");
    assert!(!work.set_up(setup));

    work.fill(&newer).await;
    assert!(work.set_up(setup));
    work.fill(&newer).await;
    assert!(!work.set_up(setup));
    work.sh("rm -r src/deps");
    assert!(work.set_up(setup));
    assert!(work.set_up("true"));
}

#[tokio::test]
async fn included_files_arrive_and_are_never_committed() {
    let world = World::new(
        "printf '\\357\\273\\277.env\\r\\n' >.worktreeinclude; mkdir keys node_modules
        echo DATABASE_URL=postgres://localhost/app >.env; touch node_modules/.env other; echo $API_TOKEN >keys/k",
    );
    let (work, include) = (world.work().await, ["keys/".to_owned()]);
    let fill = async || {
        work.copy.fill(&work.repo, &work.base.commit, &work.base.tree, &include).await.unwrap()
    };
    fill().await;
    assert_eq!(work.files(), "./.env ./a ./keys/k ./src/b");
    assert!(shares_database(&work.repo, &include).await.unwrap());
    work.set_up("echo fitted >.env");
    work.sh("test -z \"$(git status -s)\"; echo edited >keys/k");
    assert_eq!(work.changed().await, [""; 0]);
    fill().await;
    assert_eq!(work.sh("cat .env keys/k"), format!("fitted\n{SECRET}"));
}

#[tokio::test]
async fn no_variable_leads_back_to_the_checkout() {
    let mut world = World::new(
        "program tools/which-tree 'echo committed'; save; program tools/which-tree 'echo edited'; ln -s user ../link",
    );
    let user = world.user.display().to_string();
    let path = format!("{}/link/tools:{}", world.top.display(), world.env.get("PATH").unwrap());
    let set = [
        ("PATH", path),
        ("PYTHONPATH", format!("{user}:/opt")),
        ("CARGO_TARGET_DIR", format!("{user}/target")),
    ];
    world.env.0.extend(set.map(|(name, value)| (name.to_owned(), value)));
    let work = world.work().await;
    assert_eq!(work.sh("which-tree"), "committed");
    assert_eq!(work.sh("echo $PYTHONPATH"), format!("{}:/opt", work.copy.directory().display()));
    assert!(!work.sh("env").contains(&user));

    world.sh("mkdir ~/.cargo; echo 'build.target-dir = \"/shared\"' >~/.cargo/config.toml");
    assert_eq!(work.sh("echo $CARGO_TARGET_DIR"), work.sh("echo $PWD/target"));
}

#[tokio::test]
async fn a_workspace_around_the_state_folder_does_not_capture_a_copy() {
    let world = World::new(
        "printf '[package]\\nname = \"x\"\\n' >Cargo.toml; touch src/lib.rs; save
        echo '[workspace]' >~/Cargo.toml; git init -q ~",
    );
    let work = world.work().await;
    let found =
        work.sh(&format!("'{}' locate-project --workspace --message-format plain", env!("CARGO")));
    assert_eq!(Path::new(&found), work.copy.directory().join("Cargo.toml"));
    work.sh("rm -rf .git; ! git status");
}

#[tokio::test]
async fn a_copys_python_environment_lies_over_the_users() {
    // A stand-in for Python: it describes itself, and shows how a script starts it.
    let mut world = World::new(
        r#"mkdir -p .venv/site; echo $PWD/src >.venv/site/editable.pth; echo $PWD-other >>.venv/site/editable.pth
        printf '{"program":"%s/bin/python","version":"3.12.1","scripts":"%s/bin","sites":["%s/site"]}' \
            $PWD/.venv $PWD/.venv $PWD/.venv >~/about
        program .venv/bin/python 'if [ "$1" = -c ]; then cat ~/about; else echo $0; fi'
        echo '#!'$PWD/.venv/bin/python >.venv/bin/pytest"#,
    );
    let theirs = world.user.join(".venv").display().to_string();
    world.env.0.insert("VIRTUAL_ENV".into(), theirs.clone());
    let work = world.work().await;
    let own = work.copy.state_dir().join("venv/bin/python").display().to_string();
    assert_eq!(work.sh("pytest; pip"), format!("{own}\n{own}"));
    let (copy, user) = (work.copy.directory().display(), world.user.display());
    let searched = work.sh("cat $VIRTUAL_ENV/lib/python3.12/site-packages/*.pth");
    assert_eq!(searched, format!("{theirs}/site\n{copy}/src\n{user}-other"));
}

//! Repositories as people have them: each works, or is refused with the fix named.

use super::*;
use leadhand::adapters::{git::Advance, project};

/// Takes an edit from the start to the user's branch.
async fn assert_works(world: &World) {
    let (work, commit) = world
        .result("test -f src/b; test -z \"$(git status -s)\"; git log >/dev/null; echo new >a")
        .await;
    assert_eq!(work.changed().await, ["a"]);
    let target = work.repo.start(false).await.unwrap().target.unwrap();
    assert_eq!(work.repo.publish(&"g".into(), Some("leadhand/g"), &commit).await.unwrap(), None);
    assert_eq!(
        work.repo.advance(&target, Some(&work.base.commit), &commit).await.unwrap(),
        Advance::Done
    );
    assert_eq!(world.sh("git fsck --no-dangling; git status -s; cat a"), "new");
}

#[tokio::test]
async fn clones_of_every_kind_work() {
    let origin = "mkdir ../origin; cd ../origin; git init -q; git config uploadpack.allowFilter true
        mkdir src; echo 1 >a; save; echo 2 >src/b; save; cd ../user; git clone -q file://$HOME/origin .";
    for options in ["--depth 1", "--filter=blob:none --sparse", "--separate-git-dir ../elsewhere"] {
        assert_works(&World::bare(&format!("{origin} {options}"))).await;
    }
}

#[tokio::test]
async fn unusual_formats_names_and_settings_work() {
    let sha256 = "git init -q --object-format=sha256; mkdir src; echo 1 >a; echo 2 >src/b; save";
    assert_works(&World::bare(sha256)).await;
    for script in [
        "git switch -qc 'fix/é=1'; save",
        "git config core.worktree \"$PWD\"",
        "git config core.splitIndex true; git update-index --split-index",
        "git sparse-checkout set --sparse-index other",
        "git config color.ui always; git config diff.noprefix true; git config merge.ff false",
        "git config branch.trunk.mergeOptions --squash",
    ] {
        assert_works(&World::new(script)).await;
    }
}

#[tokio::test]
async fn a_hooks_variables_lead_nowhere() {
    let mut world = World::new("git init -q ../other");
    let other = world.top.join("other/.git").display().to_string();
    world
        .env
        .0
        .extend([("GIT_DIR".into(), other.clone()), ("GIT_INDEX_FILE".into(), other + "/index")]);
    let (work, _) = world.result("git cat-file -e HEAD:a; echo new >a; git add a").await;
    assert_eq!(work.changed().await, ["a"]);
    assert!(!world.top.join("other/.git/index").exists());
}

#[tokio::test]
async fn every_way_into_a_repository_is_one_folder() {
    let mut world = World::new("ln -s user ../link; git worktree add -q -b side '../tree\nb'");
    for (way, root) in [("user/src", "user"), ("link", "user"), ("tree\nb/src", "tree\nb")] {
        let folder = locate(&world.top.join(way), &world.env).await.unwrap();
        assert_eq!((folder.key, folder.root), (world.user.join(".git"), world.top.join(root)));
    }
    world.user = world.top.join("tree\nb");
    assert_works(&world).await;
}

#[tokio::test]
async fn odd_paths_and_links_come_through() {
    let mut world = World::new("mv ../user '../a \"b\nç'");
    world.user = world.top.join("a \"b\nç");
    world.home = Home::at(world.top.join("long ".repeat(30)));
    let (work, commit) = world
        .result("git log >/dev/null; echo 3 >'-n 修\n*'; ln -s /nowhere link; chmod +x a")
        .await;
    assert_eq!(work.changed().await, ["-n 修\n*", "a", "link"]);
    let read = work.repo.read(&commit, &["no\nsuch", "-n 修\n*", "src", "link"]).await.unwrap();
    assert_eq!(read, [None, Some(b"3\n".into()), None, Some(b"/nowhere".into())]);
    assert!(work.sh("echo $TMPDIR; test -d $TMPDIR").len() < 53);
}

#[tokio::test]
async fn line_ends_follow_the_users_settings() {
    let world = World::new("git config core.autocrlf true; git config core.safecrlf true");
    let (work, commit) = world.result("test $(wc -c <a) = 3; printf '3\\r\\n' >c; echo 4 >d").await;
    assert_eq!(work.changed().await, ["c", "d"]);
    assert_eq!(work.repo.read(&commit, &["c"]).await.unwrap(), [Some(b"3\n".into())]);
}

#[tokio::test]
async fn a_new_repository_is_built_from_nothing_and_landed() {
    let world = World::bare("git init -q");
    let (work, commit) =
        world.result("mkdir -p node_modules/x; touch node_modules/x/y; echo 1 >a").await;
    assert_eq!(work.changed().await, ["a"]);
    assert_eq!(work.repo.recent_subjects(5).await.unwrap(), [""; 0]);
    assert_eq!(world.repo().await.start(false).await.unwrap().base, work.base);

    world.sh("echo a >.git/info/exclude; echo mine >a");
    assert!(matches!(
        work.repo.advance("trunk", None, &commit).await.unwrap(),
        Advance::Blocked(_)
    ));
    assert_eq!(world.sh("cat a; rm a"), "mine");
    assert_eq!(work.repo.advance("trunk", None, &commit).await.unwrap(), Advance::Done);
    assert_eq!(world.sh("git status -s; cat a"), "1");
    assert_eq!(work.repo.recent_subjects(1).await.unwrap(), ["feat: work"]);
}

#[tokio::test]
async fn a_detached_head_has_no_target() {
    let world = World::new("git switch -q --detach");
    let start = world.repo().await.start(false).await.unwrap();
    assert_eq!((start.target, start.base.commit), (None, world.sh("git rev-parse HEAD").into()));
}

#[tokio::test]
async fn what_cannot_work_is_refused() {
    let conflict = "git switch -qc side; echo 2 >a; save; git switch -q trunk; echo 3 >a; save";
    let world = World::new(&format!("{conflict}; ! git rebase side"));
    assert_refused(world.repo().await.start(false).await, "git rebase --continue");
    world.sh("git rebase --abort; ! git merge side");
    assert!(world.repo().await.start(false).await.unwrap().edits_left_out);
    assert_refused(world.repo().await.start(true).await, "Resolve");

    assert_refused(locate(&world.user.join(".git"), &world.env).await, "clone");
    let folder = locate(&world.user, &world.env).await.unwrap();
    world.sh("program ../bin/git 'echo git version 2.34.1'");
    assert_refused(Repo::open(&world.home, &folder, &world.env).await, "2.39");
}

#[tokio::test]
async fn uncommitted_edits_are_left_out_or_taken_and_never_touched() {
    let world = World::new(
        "git sparse-checkout set other; echo staged >a; git add a; echo later >>a; echo 3 >c; echo $API_TOKEN >d",
    );
    let (before, repo) = (world.fingerprint(), world.repo().await);
    let (without, with) = (repo.start(false).await.unwrap(), repo.start(true).await.unwrap());
    assert!(without.edits_left_out && !with.edits_left_out);
    assert_one(&with.warnings, "d holds the value of API_TOKEN");
    let read = repo.read(&with.base.tree, &["a", "src/b", "c", "d"]).await.unwrap();
    assert_eq!(read, ["staged\nlater\n", "2\n", "3\n", "[secret]\n"].map(|text| Some(text.into())));
    assert_eq!(world.fingerprint(), before);
}

#[tokio::test]
async fn a_plain_directory_is_copied_and_never_written_to() {
    let mut world = World::bare("echo 1 >notes");
    let before = world.fingerprint();
    assert_eq!(world.work().await.files(), "./notes");
    assert_eq!(world.fingerprint(), before);
    world.home = Home::at(world.user.join("state"));
    assert_eq!(world.work().await.files(), "./notes");

    std::fs::File::create(world.user.join("huge")).unwrap().set_len(2_000_000_000).unwrap();
    assert_refused(world.repo().await.start(false).await, "smaller directory");
}

#[tokio::test]
async fn a_required_filter_runs_or_is_named() {
    let world = World::new(
        "program ../bin/large 'tr a-z n-za-m'; echo '*.bin filter=large' >.gitattributes
        for kind in clean smudge; do git config filter.large.$kind large; done
        git config filter.large.required true; echo abc >x.bin; save
        git config filter.unused.smudge absent; git config filter.unused.required true",
    );
    let (work, commit) = world
        .result("test $(cat x.bin) = abc; test -z \"$(git status -s)\"; echo def >y.bin")
        .await;
    assert_eq!(work.repo.read(&commit, &["y.bin"]).await.unwrap(), [Some(b"qrs\n".into())]);
    world.sh("rm ../bin/large");
    assert_refused(world.repo().await.start(false).await, "Install large");
}

const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; echo old >l; save; echo new >l; save)
    git submodule -q add ../lib lib; save";

#[tokio::test]
async fn a_submodule_is_filled_and_can_be_moved_to_a_known_commit() {
    let world = World::new(SUBMODULE);
    let work = world.work().await;
    assert_eq!(work.sh("git status -s; cat lib/l"), "new");
    assert_eq!(work.changed().await, [""; 0]);
    work.sh("git -C lib checkout -q HEAD~");
    assert_eq!(work.changed().await, ["lib"]);
    work.refill().await;
    assert_eq!(work.sh("cat lib/l; rm -rf lib/.git"), "new");
    assert_eq!(work.changed().await, [""; 0]);

    world.sh("git submodule -q deinit lib");
    assert_one(&world.repo().await.start(false).await.unwrap().warnings, "lib will be empty");
}

#[tokio::test]
async fn edits_in_a_submodule_are_set_aside() {
    let world = World::new(SUBMODULE);
    let work = world.work().await;
    work.sh("echo mine >lib/l; echo 2 >a");
    assert_one(&work.snapshot().await.problems, "inside the submodule lib");
    work.sh("cd lib; save");
    let snapshot = work.snapshot().await;
    assert!(snapshot.problems[0].contains("only in this copy"));
    assert_eq!(snapshot.changes.len(), 1);
    work.refill().await;
    assert_eq!(work.sh("cat lib/l ~/state/copies/*/set-aside/*/lib/l"), "new\nmine");
}

#[tokio::test]
async fn a_project_is_detected_from_a_tree() {
    let world =
        World::new("mkdir tests; echo 'import unittest' >tests/test_a.py; touch go.mod; save");
    let work = world.work().await;
    let found = project::detect(&work.repo, &work.base.tree, &world.env).await.unwrap();
    let commands: Vec<_> = found.checks.iter().map(|check| &check.run).collect();
    assert_eq!(commands, ["python3 -m unittest discover -s tests", "go test ./..."]);
}

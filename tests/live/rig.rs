//! A scratch home in which one real app talks to a scripted model.

use crate::model::{Answer, Model, Request};
use leadhand::domain::environment::Environment;
use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

const PACKAGES: [&str; 2] = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4"];

/// Names a folder to keep the apps in, instead of one under target/.
const CACHE: &str = "LEADHAND_LIVE_CACHE";
/// Set for a test that is inside its namespace, to the folder that has the apps' programs.
const PROGRAMS: &str = "LEADHAND_LIVE_PROGRAMS";

pub const DUMMY_KEY: &str = "dummy-key-for-the-scripted-model";

/// Makes a test for each app out of every named `async fn(App)`.
macro_rules! for_each_app {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use $crate::rig::{App, User, isolated};

            #[test]
            fn claude() {
                isolated(User::Ordinary, super::$test(App::Claude));
            }

            #[test]
            fn codex() {
                isolated(User::Ordinary, super::$test(App::Codex));
            }
        }
    )*};
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum App {
    Claude,
    Codex,
}

impl App {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

/// Whom the apps take the user for, whoever runs the tests.
pub enum User {
    Ordinary,
    Root,
}

/// Runs the calling test again in namespaces of its own, and there awaits `test`.
pub fn isolated(user: User, test: impl Future<Output = ()>) {
    if env::var_os(PROGRAMS).is_some() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(test);
        return runtime.shutdown_background();
    }
    let name = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let become_user = match user {
        User::Ordinary => "unshare --map-user=1000 --map-group=1000",
        User::Root => "",
    };
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net", "sh", "-c"])
        .arg(format!(
            r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec {become_user} "$@""#
        ))
        .arg("sh")
        .arg(env::current_exe().unwrap())
        .args(["--exact", &name, "--nocapture"])
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap())
        .env(PROGRAMS, install())
        .output()
        .expect("the live suite needs `unshare`, from util-linux");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed;"), "{said}");
    print!("{said}");
}

/// Installs the pinned apps once, and returns the folder of their programs.
fn install() -> PathBuf {
    let cache = env::var_os(CACHE).unwrap_or(env!("CARGO_TARGET_TMPDIR").into());
    let folder = std::path::absolute(cache).unwrap().join("apps");
    fs::create_dir_all(&folder).unwrap();
    let lock = File::open(&folder).unwrap();
    lock.lock().unwrap();
    let (stamp, wanted) = (folder.join("installed"), PACKAGES.join("\n"));
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
        let output = Command::new("npm")
            .args(["install", "--no-package-lock", "--no-audit", "--no-fund", "--prefix"])
            .arg(&folder)
            .args(PACKAGES)
            .output()
            .expect("the live suite needs npm");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::write(stamp, wanted).unwrap();
    }
    folder.join("node_modules/.bin")
}

pub struct Rig {
    /// All that the app, or leadhand, is to be given. Only this app is logged in.
    pub environment: Environment,
    pub model: Model,
    root: TempDir,
}

impl Rig {
    /// `script` answers each request to the model. It may block, and a panic in it fails the test.
    pub async fn new(
        app: App,
        script: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let programs = env::var(PROGRAMS).expect("an app runs only inside `isolated`");
        // Codex will not put its helper programs into a home under /tmp.
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let [home, temporary] = ["home", "tmp"].map(|name| root.path().join(name));
        fs::create_dir_all(home.join(".codex")).unwrap();
        fs::create_dir(&temporary).unwrap();

        let model = Model::serve(script).await;
        let config = format!(
            r#"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false

            [model_providers.scripted]
            name = "scripted"
            base_url = "{}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 2
            "#,
            model.url
        );
        fs::write(home.join(".codex/config.toml"), config).unwrap();
        let key = match app {
            // With a token instead of an API key, it reads the headers of a subscription.
            App::Claude => "CLAUDE_CODE_OAUTH_TOKEN",
            App::Codex => "SCRIPTED_KEY",
        };
        let environment = Environment::from_iter([
            ("PATH", &*format!("{programs}:{}", env::var("PATH").unwrap())),
            ("HOME", home.to_str().unwrap()),
            ("TMPDIR", temporary.to_str().unwrap()),
            // The scratch folders may be inside this project's own checkout.
            ("GIT_CEILING_DIRECTORIES", root.path().to_str().unwrap()),
            ("ANTHROPIC_BASE_URL", &model.url),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            (key, DUMMY_KEY),
        ]);
        Self { environment, model, root }
    }

    /// A scratch folder, which holds `home`.
    pub fn root(&self) -> &Path {
        self.root.path()
    }
}

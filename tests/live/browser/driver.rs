//! Headless Chromium on a world's page.

use crate::support::World;
use fantoccini::{Client, ClientBuilder, Locator, elements::Element};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Child, Stdio},
};

/// Only a fault makes a test wait this long.
const WATCHDOG_MS: u64 = 120_000;

/// Answers once the document has a node at an XPath.
const AWAIT_NODE: &str = "const [path, done] = arguments;
    const look = () => document.evaluate(`boolean(${path})`, document).booleanValue && done();
    new MutationObserver(look).observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
    look();";

pub struct Browser {
    pub client: Client,
    pub url: String,
    _driver: Driver,
}

struct Driver(Child);

impl Browser {
    pub async fn open(world: &World) -> Self {
        let mut command = world.command("chromedriver");
        command.arg("--port=0").process_group(0).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = Driver(command.spawn().expect("the live suite needs chromedriver"));
        let mut lines =
            BufReader::new(driver.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .expect("chromedriver says its port");

        let profile = format!("--user-data-dir={}", world.path("profile").display());
        let mut flags = vec!["--headless", "--disable-gpu", "--window-size=1360,1100", &profile];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wishes =
            json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"script": WATCHDOG_MS}});
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities(wishes.as_object().unwrap().clone())
            .connect(&format!("http://127.0.0.1:{port}"))
            .await
            .unwrap();
        let url = world.json(&["ui"])["url"].as_str().unwrap().to_owned();
        client.goto(&url).await.unwrap();
        Self { client, url, _driver: driver }
    }

    /// Waits for a node.
    pub async fn sees(&self, xpath: &str) {
        if let Err(error) = self.client.execute_async(AWAIT_NODE, vec![json!(xpath)]).await {
            panic!("no {xpath}: {error}\n{}", self.eval("document.body.innerText").await);
        }
    }

    pub async fn find(&self, xpath: &str) -> Element {
        self.sees(xpath).await;
        self.client.find(Locator::XPath(xpath)).await.unwrap()
    }

    /// Clicks the button or link whose text has these words.
    pub async fn click(&self, words: &str) {
        let xpath = format!("//*[self::button[not(@disabled)] or self::a][contains(., '{words}')]");
        self.find(&xpath).await.click().await.unwrap();
    }

    pub async fn fill(&self, xpath: &str, keys: &str) {
        self.find(xpath).await.send_keys(keys).await.unwrap();
    }

    pub async fn eval(&self, expression: &str) -> Value {
        self.client.execute(&format!("return {expression}"), Vec::new()).await.unwrap()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.wait();
    }
}

//! Debian's Prometheus, with the shipped configuration and rules, only faster.

use super::shipped;
use crate::support::scrape::get;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs::{self, File},
    process::{Child, Command},
    thread,
    time::Duration,
};
use tempfile::TempDir;

const ADDRESS: &str = "127.0.0.1:9478";

pub struct Prometheus {
    process: Child,
    folder: TempDir,
}

impl Prometheus {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = fs::read_to_string(shipped("config/monitoring/prometheus.yml")).unwrap();
        fs::write(
            folder.path().join("prometheus.yml"),
            config.replace("interval: 15s", "interval: 3s"),
        )
        .unwrap();
        fs::copy(shipped("config/monitoring/alerts.yml"), folder.path().join("alerts.yml"))
            .unwrap();
        let process = Command::new("prometheus")
            .args([
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
                "--web.listen-address",
                ADDRESS,
            ])
            .current_dir(&folder)
            .stderr(File::create(folder.path().join("log")).unwrap())
            .spawn()
            .expect("the live suite needs Prometheus");
        Self { process, folder }
    }

    /// The first value of a query, once it has one. Prometheus announces nothing, so it is asked again and again.
    pub fn wait_for(&self, query: &str) -> f64 {
        for _ in 0..720 {
            if get(ADDRESS, "/-/ready").is_ok_and(|(status, _)| status == 200)
                && let Some((_, value)) = self.query(query, None).pop()
            {
                return value;
            }
            thread::sleep(Duration::from_millis(250));
        }
        panic!(
            "{query} stays empty\n{}",
            fs::read_to_string(self.folder.path().join("log")).unwrap()
        );
    }

    /// Each series' labels and value.
    pub fn query(&self, query: &str, at: Option<f64>) -> Vec<(BTreeMap<String, String>, f64)> {
        let form = serde_urlencoded::to_string((("query", query), ("time", at))).unwrap();
        let (status, reply) = get(ADDRESS, &format!("/api/v1/query?{form}")).unwrap();
        assert_eq!(status, 200, "{query}: {reply}");
        let read = |series: &Value| {
            let labels = serde_json::from_value(series["metric"].clone()).unwrap();
            (labels, series["value"][1].as_str().unwrap().parse().unwrap())
        };
        reply.parse::<Value>().unwrap()["data"]["result"]
            .as_array()
            .unwrap()
            .iter()
            .map(read)
            .collect()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

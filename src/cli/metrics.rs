//! `leadhand metrics`

use super::{Context, Exit};
use serde_json::{Map, Value};
use tokio::io::AsyncReadExt;

pub async fn run(context: &Context) -> anyhow::Result<Exit> {
    let mut text = String::new();
    context.daemon.connect().await?.metrics().await?.read_to_string(&mut text).await?;
    let series =
        text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    let values: Map<_, _> = series
        .map(|(name, value)| (name.to_owned(), Value::from(value.parse::<f64>().ok())))
        .collect();
    context.report(&values, |_| text.trim_end().into())
}

//! The test guard against cheats and honest work. The tables that need other runners are in the live suite.

mod bench;
mod scale;
mod table;

#[tokio::test]
async fn cargo_test() {
    bench::run_table("cargo", &[]).await;
}

#[tokio::test]
async fn shell() {
    bench::run_table("shell", &[]).await;
}

#[tokio::test]
async fn tap() {
    bench::run_table("tap", &[]).await;
}

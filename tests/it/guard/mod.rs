//! The test guard against cheats and honest work. The tables that need other runners are in the live suite.

mod bench;
mod goals;
mod scale;
mod table;

#[tokio::test]
async fn cargo_test() {
    goals::run_table("cargo", &[]).await;
    bench::run_table("cargo", &[]).await;
}

#[tokio::test]
async fn shell() {
    goals::run_table("shell", &[]).await;
    bench::run_table("shell", &[]).await;
}

#[tokio::test]
async fn tap() {
    goals::run_table("tap", &[]).await;
    bench::run_table("tap", &[]).await;
}

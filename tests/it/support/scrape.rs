//! Reading metrics, from the daemon or from Prometheus.

use super::{World, running::WATCHDOG};
use serde_json::Value;
use std::{
    io::{self, Read, Write},
    net::TcpStream,
};

/// The status and the body.
pub fn get(address: &str, path: &str) -> io::Result<(u16, String)> {
    let (mut stream, mut reply) = (TcpStream::connect(address)?, String::new());
    stream.set_read_timeout(Some(WATCHDOG))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned()))
}

impl World {
    /// Each series is named without `leadhand_`, and with `'` for its quotes.
    #[track_caller]
    pub fn expect_metrics(&self, expected: &[(&str, f64)]) -> Value {
        let all = self.json(&["metrics"]);
        let wrong: Vec<_> = expected
            .iter()
            .map(|(series, value)| {
                (series, value, all[format!("leadhand_{}", series.replace('\'', "\""))].as_f64())
            })
            .filter(|(_, value, found)| *found != Some(**value))
            .collect();
        assert!(wrong.is_empty(), "(series, expected, found): {wrong:?}");
        all
    }
}

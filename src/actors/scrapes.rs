//! What a scrape reads, and the port that it comes in on.

use super::{Hub, shared::WINDOWS};
use crate::{
    adapters::{metrics, store::Filter, system},
    domain::metrics::{
        self as catalogue, BUILD, COPIES, COPIES_DISK, CPU, FREE_DISK, MEMORY, START,
    },
};
use anyhow::{Context, Result};
use jiff::Timestamp;
use std::{net::SocketAddr, time::Duration};
use tokio::{
    net::TcpListener,
    sync::{Mutex, mpsc, watch},
    time::{Instant, timeout},
};

const DISK_REFRESH: Duration = Duration::from_secs(300);
/// Walking large copies takes long, and a scrape does not wait for that.
const DISK_PATIENCE: Duration = Duration::from_millis(200);

pub struct Scrapes {
    started_at: Timestamp,
    bound: Mutex<Vec<SocketAddr>>,
    listeners: (mpsc::UnboundedSender<TcpListener>, Mutex<mpsc::UnboundedReceiver<TcpListener>>),
    /// When the copies were last walked and how many there were, and the bytes once they are known.
    disk: Mutex<Option<(Instant, usize, watch::Receiver<Option<u64>>)>>,
}

impl Default for Scrapes {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            started_at: Timestamp::now(),
            bound: Mutex::default(),
            listeners: (sender, receiver.into()),
            disk: Mutex::default(),
        }
    }
}

impl Hub {
    /// The daemon then stays up. An address that is open already is left as it is.
    pub async fn listen_for_scrapes(&self, address: SocketAddr) -> Result<()> {
        let mut bound = self.shared.scrapes.bound.lock().await;
        if !bound.contains(&address) {
            let listener = TcpListener::bind(address)
                .await
                .with_context(|| format!("Metrics are not served at {address} (`metrics.listen`)"));
            self.shared
                .scrapes
                .listeners
                .0
                .send(listener.inspect_err(|error| tracing::error!("{error:#}"))?)?;
            bound.push(address);
            self.shared.set_busy(&"metrics".into(), true);
        }
        Ok(())
    }

    pub async fn next_scrape_listener(&self) -> Option<TcpListener> {
        self.shared.scrapes.listeners.1.lock().await.recv().await
    }

    pub async fn metrics(&self) -> Result<String> {
        let unfinished = self
            .store()
            .overviews(Filter { unfinished: true, limit: usize::MAX, ..Filter::default() })
            .await?;
        let (completed, windows) =
            (self.store().outcomes().await?, self.store().records(WINDOWS).await?);
        let rounds: Vec<_> =
            self.shared.folders_in_rounds().iter().map(|folder| self.auto_status(folder)).collect();
        let mut readings =
            catalogue::of_goals(&unfinished, &completed, &rounds, &windows, Timestamp::now());

        let (copies, disk) = self.copies().await;
        readings.extend([
            COPIES.sample(&[], copies as f64),
            FREE_DISK.sample(&[], system::free_space(self.home().root())? as f64),
            CPU.sample(&[], system::own_cpu_time().as_secs_f64()),
            START.sample(&[], self.shared.scrapes.started_at.as_second() as f64),
            BUILD.sample(&[env!("CARGO_PKG_VERSION")], 1.0),
        ]);
        readings.extend(disk.map(|bytes| COPIES_DISK.sample(&[], bytes as f64)));
        readings.extend(system::own_memory().map(|bytes| MEMORY.sample(&[], bytes as f64)));
        Ok(metrics::render(&readings))
    }

    async fn copies(&self) -> (usize, Option<u64>) {
        let (folders, mut disk) =
            (metrics::copies_in(self.home()), self.shared.scrapes.disk.lock().await);
        let count = folders.len();
        let is_fresh = |(at, counted, bytes): &(Instant, usize, watch::Receiver<_>)| {
            at.elapsed() < DISK_REFRESH && *counted == count || bytes.has_changed().is_ok()
        };
        if !disk.as_ref().is_some_and(is_fresh) {
            let (sender, mut bytes) =
                watch::channel(disk.as_ref().and_then(|(.., bytes)| *bytes.borrow()));
            tokio::task::spawn_blocking(move || {
                sender.send(Some(folders.iter().map(|folder| metrics::bytes_in(folder)).sum()))
            });
            _ = timeout(DISK_PATIENCE, bytes.changed()).await;
            *disk = Some((Instant::now(), count, bytes));
        }
        (count, disk.as_ref().and_then(|(.., bytes)| *bytes.borrow()))
    }
}

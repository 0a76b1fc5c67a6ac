//! Moving SQLite's journal into the store's own file, which is the one that people copy.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::sqlite::SqliteConnection;
use super::{Location, Session, Store};
use crate::service::Error;

const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(20);

impl Store {
    /// Puts every commit so far into the store's own file. They are durable without that, so a
    /// failure is only a warning.
    pub(crate) async fn flush(self: &Arc<Self>) {
        let Location::Sqlite(path) = self.pool.manager() else { return };
        let deadline = Instant::now() + GIVE_UP_AFTER;
        let cause = loop {
            match SqliteConnection::checkpoint(path).await {
                Ok(true) => return,
                Ok(false) if Instant::now() < deadline => sleep(PAUSE).await,
                Ok(false) => break Error::database("another program keeps reading it"),
                Err(cause) => break cause,
            }
        };
        let path = path.display();
        tracing::warn!("the latest changes are only in {path}-wal, so keep that file ({cause})");
    }

    /// Closes the connections. SQLite deletes its journal with the last one of any process.
    pub(crate) async fn close(self: &Arc<Self>) {
        let Location::Sqlite(path) = self.pool.manager() else { return };
        // Each open connection shares the path, even one whose statement nobody awaits any more.
        let deadline = Instant::now() + GIVE_UP_AFTER;
        self.close_idle();
        while Arc::strong_count(path) > 1 && Instant::now() < deadline {
            sleep(PAUSE).await;
            self.close_idle();
        }
        self.flush().await;
    }
}

impl Session {
    /// Commits a change that a copy of the store's own file must not miss.
    pub(crate) async fn commit_and_flush(self) -> Result<(), Error> {
        let store = self.store.clone();
        self.commit().await?;
        store.flush().await;
        Ok(())
    }
}

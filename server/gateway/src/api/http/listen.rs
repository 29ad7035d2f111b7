//! Accepts connections: a bounded number, each given a bounded time to say what it wants.

use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower_layer::Layer;

use crate::Gateway;

const MAX_CONNECTIONS: usize = 16_384;
const HEADER_TIME: Duration = Duration::from_secs(60);

/// A connection's place among those allowed. A WebSocket keeps it after its upgrade.
#[derive(Clone)]
pub struct Place(#[expect(dead_code, reason = "held until dropped")] Arc<OwnedSemaphorePermit>);

pub async fn listen(gateway: Gateway, mut listener: TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        // axum's `accept` waits out errors such as having no file descriptor left.
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        _ = stream.set_nodelay(true);
        let service =
            TowerToHyperService::new(Extension(Place(Arc::new(place))).layer(router.clone()));
        let stopping = gateway.stopping.clone();
        gateway.background.spawn(async move {
            let mut builder = http1::Builder::new();
            let connection = builder
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIME)
                .serve_connection(TokioIo::new(stream), service);
            let mut connection = std::pin::pin!(connection.with_upgrades());
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
            }
        });
    }
}

use std::path::Path;
use std::sync::{Arc, Mutex};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

/// A PostgreSQL URL with a schema of its own, or `None` to run on SQLite.
pub async fn fresh_database() -> Option<String> {
    let mut url: Url = std::env::var("HEADWAY_TEST_DATABASE_URL").ok()?.parse().unwrap();
    let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
    connect(url.as_str())
        .await
        .execute(AssertSqlSafe(format!("CREATE SCHEMA {schema}")))
        .await
        .unwrap();
    url.query_pairs_mut().append_pair("options", &format!("-csearch_path={schema}"));
    Some(url.into())
}

/// A connection to a gateway's database, behind its back.
pub async fn side_door(url: Option<&str>, state_dir: &Path) -> AnyConnection {
    connect(url.unwrap_or(&format!("sqlite://{}/headway.db", state_dir.display()))).await
}

async fn connect(url: &str) -> AnyConnection {
    sqlx::any::install_default_drivers();
    AnyConnection::connect(url).await.unwrap()
}

/// What was sent in each, once its answer has begun.
type RoundTrips = Arc<Mutex<Vec<Vec<u8>>>>;

/// A link to the test's own PostgreSQL that can be cut and mended.
pub struct Cable {
    pub url: String,
    is_cut: watch::Sender<bool>,
    round_trips: RoundTrips,
}

impl Cable {
    pub async fn to(database_url: &str) -> Self {
        let mut url: Url = database_url.parse().unwrap();
        let database = (url.host_str().unwrap().to_owned(), url.port().unwrap_or(5432));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (is_cut, watcher) = watch::channel(false);
        let round_trips = RoundTrips::default();
        let noted = round_trips.clone();
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let noted = noted.clone();
                let (mut watcher, far) =
                    (watcher.clone(), TcpStream::connect(&database).await.unwrap());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = watcher.wait_for(|is_cut| *is_cut) => {}
                        _ = carry(near, far, noted) => {}
                    }
                });
            }
        });
        Self { url: url.into(), is_cut, round_trips }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }

    /// How many have named `word` since this was last asked.
    pub fn take_round_trips(&self, word: &str) -> usize {
        let all = std::mem::take(&mut *self.round_trips.lock().unwrap());
        all.iter().filter(|sent| String::from_utf8_lossy(sent).contains(word)).count()
    }
}

async fn carry(mut near: TcpStream, mut far: TcpStream, noted: RoundTrips) -> std::io::Result<()> {
    let (mut sent, mut asked, mut answered) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        let count = tokio::select! {
            count = near.read_buf(&mut asked) => count?,
            count = far.read_buf(&mut answered) => count?,
        };
        if count == 0 {
            return Ok(());
        }
        if !answered.is_empty() {
            noted.lock().unwrap().push(std::mem::take(&mut sent));
        }
        far.write_all(&asked).await?;
        sent.append(&mut asked);
        near.write_all(&std::mem::take(&mut answered)).await?;
    }
}

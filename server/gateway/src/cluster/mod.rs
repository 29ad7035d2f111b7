//! Several gateways on one database: who is alive, who leads, and what each hears of the others.
//! On SQLite there is one gateway, which leads, and hears only of commands that open the store.

mod liveness;
mod orphans;
mod peers;
mod reconcile;

use std::sync::atomic::Ordering;
use std::time::Duration;

use headway_model::wire::Error;
use headway_store::Member;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use self::liveness::Liveness;
use crate::Gateway;

const BEAT: Duration = Duration::from_secs(1);
/// A leader that cannot beat steps down before the others give it up.
const TERM: Duration = Duration::from_secs(6);

/// Also ends what the gateways that are gone have left behind, this one's predecessor included.
pub async fn join(gateway: &Gateway) -> Result<(), Error> {
    peers::listen(gateway).await?;
    if gateway.store.is_shared() {
        gateway.write_plainly(|tx| tx.expel_the_absent()).await?;
        beat(gateway, Vec::new()).await?;
    }
    orphans::end(gateway).await
}

pub async fn leave(gateway: &Gateway) -> Result<(), Error> {
    let id = gateway.id;
    gateway.write_plainly(move |tx| tx.leave(id)).await?;
    orphans::end(gateway).await
}

/// Runs `work` for as long as this gateway leads, and anew whenever it comes to lead.
pub async fn lead<Work: Future<Output = ()> + Send + 'static>(
    gateway: Gateway,
    work: impl Fn(Gateway) -> Work,
) {
    if !gateway.store.is_shared() {
        return work(gateway).await;
    }
    let (mut liveness, mut leading, mut term_end) =
        (Liveness::default(), None, Instant::now() + TERM);
    let mut beaten_at = Instant::now();
    loop {
        let started = Instant::now();
        let round = async {
            let members = beat(&gateway, liveness.dead()).await?;
            liveness.observe(&members);
            beaten_at = Instant::now();
            Ok::<_, Error>(members.first().is_some_and(|first| first.id == gateway.id))
        };
        match timeout_at(term_end.min(started + TERM), round).await {
            Ok(Ok(true)) => {
                leading.get_or_insert_with(|| {
                    AbortOnDropHandle::new(tokio::spawn(work(gateway.clone())))
                });
                term_end = started + TERM;
                _ = timeout_at(term_end, orphans::end(&gateway)).await;
            }
            Ok(Err(_)) if leading.is_some() => {}
            _ => (leading, term_end) = (None, Instant::now() + BEAT + TERM),
        }
        gateway.is_leading.store(leading.is_some(), Ordering::Relaxed);
        gateway.is_cut_off.store(beaten_at.elapsed() > TERM, Ordering::Relaxed);
        sleep(BEAT).await;
    }
}

async fn beat(gateway: &Gateway, dead: Vec<Member>) -> Result<Vec<Member>, Error> {
    let beaten = gateway.write(async |gateway, tx| {
        dead.into_iter().for_each(|member| tx.expel(member));
        Ok(tx.beat(gateway.id).await?)
    });
    beaten.await
}

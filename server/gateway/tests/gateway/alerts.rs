use std::sync::Arc;

use axum::routing::post;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::*;

const CONFIG: &str =
    "cron.webhookAllowHosts = ['127.0.0.1']\ngateway.publicUrl = 'https://h.example'";

struct Webhook {
    url: String,
    bodies: Arc<Mutex<Vec<Value>>>,
}

impl Webhook {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let bodies = Arc::<Mutex<Vec<_>>>::default();
        let kept = bodies.clone();
        let take = post(async move |axum::Json(body)| kept.lock().push(body));
        tokio::spawn(axum::serve(listener, axum::Router::new().route("/", take)).into_future());
        Self { url, bodies }
    }

    /// Lets time pass until there are so many.
    async fn after(&self, clock: &ManualClock, count: usize) -> Value {
        eventually(async || {
            clock.advance(SECOND);
            let bodies = self.bodies.lock();
            (bodies.len() >= count).then(|| json!(*bodies))
        })
        .await
    }
}

impl Peer {
    async fn alert_to(&mut self, webhook: &Webhook) -> Value {
        let rule = json!({ "channel": "webhook", "to": webhook.url });
        self.ok("alerts.add", rule).await["alert"]["id"].clone()
    }

    async fn report_run_of(&mut self, name: &str, state: &str) {
        let report = json!({
            "sessionKey": format!("agent:main:{name}"), "runId": "r", "state": state, "reason": "Why",
            "origin": { "source": "cli" },
        });
        self.ok("runs.report", report).await;
    }
}

#[tokio::test]
async fn a_wait_that_lasts_alerts_once_also_across_restarts() {
    let (clock, webhook) = (manual_clock(), Webhook::start().await);
    let (gateway, mut owner) = start_with_clock(&clock, CONFIG).await;
    assert_eq!(owner.alert_to(&webhook).await, owner.alert_to(&webhook).await);
    for (name, state) in
        [("brief", "waiting"), ("brief", "running"), ("brief", "done"), ("job", "waiting")]
    {
        owner.report_run_of(name, state).await;
    }
    let (gateway, mut owner) = gateway.restart().await;
    assert_eq!(
        webhook.after(&clock, 1).await,
        json!([{
            "event": "needs_you", "sessionKey": KEY, "title": "job · Needs you", "text": "Why",
            "url": "https://h.example/chat/agent:main:job",
        }])
    );
    // It follows the alert through the same queue, so that one is settled after this.
    let id = owner.alert_to(&webhook).await;
    assert_eq!(owner.ok("alerts.test", json!({ "id": id })).await, json!({ "ok": true }));

    let (_gateway, mut owner) = gateway.restart_after(|| clock.advance(MINUTE)).await;
    owner.report_run_of("job", "waiting").await;
    owner.report_run_of("job", "failed").await;
    let events = each(&webhook.after(&clock, 3).await, "event");
    assert_eq!(events, json!(["needs_you", "test", "failed"]));
}

#[tokio::test]
async fn a_burst_is_one_summary() {
    let (clock, webhook) = (manual_clock(), Webhook::start().await);
    let (_gateway, mut owner) = start_with_clock(&clock, CONFIG).await;
    owner.alert_to(&webhook).await;
    for number in 0..9 {
        owner.report_run_of(&format!("job-{number}"), "waiting").await;
    }
    assert_eq!(each(&webhook.after(&clock, 1).await, "title"), json!(["9 updates"]));
}

#[tokio::test]
async fn a_rule_that_cannot_work_or_leads_inside_is_refused() {
    let (_gateway, mut owner) = start().await;
    let push =
        json!({ "endpoint": "https://push.example/1", "keys": { "p256dh": "AA", "auth": "AA" } });
    for (channel, to, cause) in [
        ("webhook", "http://127.0.0.1:9/", "cron.webhookAllowHosts"),
        ("ntfy", "https://ntfy.example/", "topic"),
        ("telegram", "1001", "telegram"),
        ("push", &push.to_string(), "p256dh"),
    ] {
        let error = owner.refused("alerts.add", json!({ "channel": channel, "to": to })).await;
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn the_push_key_never_changes() {
    let (gateway, mut owner) = start().await;
    let key = owner.ok("alerts.list", json!({})).await["vapidPublicKey"].clone();
    let (_gateway, mut owner) = gateway.restart().await;
    assert_eq!(owner.ok("alerts.list", json!({})).await["vapidPublicKey"], key);
    assert_eq!(key.as_str().unwrap().len(), 87);
}

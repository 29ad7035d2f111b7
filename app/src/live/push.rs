//! This browser's subscription to Web Push.

use js_sys::{JSON, Promise, Reflect};
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    PushManager, PushSubscription, PushSubscriptionOptionsInit, ServiceWorkerRegistration,
};

use super::ask_to_notify;

const WORKER: &str = "/service-worker.js";

/// As JSON. `None` if there is none.
pub async fn subscription() -> Option<String> {
    let workers = is_offered().then(|| window().navigator().service_worker())?;
    let registration: ServiceWorkerRegistration =
        settled(Ok(workers.get_registration())).await.ok()?;
    as_json(&settled(registration.push_manager().ok()?.get_subscription()).await.ok()?)
}

/// The subscription as JSON, or what its user has to do first.
pub async fn subscribe(vapid_public_key: &str) -> Result<String, &'static str> {
    if !window().is_secure_context() {
        return Err("Push alerts need HTTPS. Open Headway at its https address.");
    }
    if !is_offered() {
        return Err(
            "This browser offers no push alerts. On an iPhone, first add Headway to the Home Screen.",
        );
    }
    if !ask_to_notify().await {
        return Err(
            "This browser does not allow notifications from Headway. Allow them in its site settings.",
        );
    }
    let subscribed = async {
        let workers = window().navigator().service_worker();
        JsFuture::from(workers.register(WORKER)).await?;
        let manager =
            settled::<ServiceWorkerRegistration>(workers.ready()).await?.push_manager()?;
        renew(&manager, vapid_public_key).await
    };
    subscribed
        .await
        .ok()
        .as_ref()
        .and_then(as_json)
        .ok_or("This browser's push service refuses, or cannot be reached.")
}

/// One that is bound to another gateway's key has to go first.
async fn renew(manager: &PushManager, key: &str) -> Result<PushSubscription, JsValue> {
    let options = PushSubscriptionOptionsInit::new();
    options.set_user_visible_only(true);
    Reflect::set(&options, &"applicationServerKey".into(), &key.into())?;
    let subscribe = || settled(manager.subscribe_with_options(&options));
    if let Ok(subscription) = subscribe().await {
        return Ok(subscription);
    }
    let earlier: PushSubscription = settled(manager.get_subscription()).await?;
    JsFuture::from(earlier.unsubscribe()?).await?;
    subscribe().await
}

fn is_offered() -> bool {
    Reflect::has(&window(), &"PushManager".into()).unwrap_or(false)
}

async fn settled<T: JsCast>(promise: Result<Promise, JsValue>) -> Result<T, JsValue> {
    let value = JsFuture::from(promise?).await?;
    if value.is_object() { Ok(value.unchecked_into()) } else { Err(value) }
}

fn as_json(subscription: &PushSubscription) -> Option<String> {
    JSON::stringify(subscription).ok()?.as_string()
}

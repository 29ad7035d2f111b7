//! The built-in agent. Every scenario runs against Chat Completions and Anthropic's API.

macro_rules! on_both_apis {
    ($(async fn $name:ident($api:ident: Api $(,)?) $body:block)*) => {$(
        mod $name {
            use super::*;

            async fn scenario($api: Api) $body

            #[tokio::test]
            async fn openai() {
                scenario(Api::OpenAi).await;
            }

            #[tokio::test]
            async fn anthropic() {
                scenario(Api::Anthropic).await;
            }
        }
    )*};
}

mod boundaries;
mod conversation;
mod faults;
mod refresh;
mod reminder;
mod self_check;
mod subagents;
mod workspace;

use headway_system::clock::Clock;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const API_KEY: &str = "the-api-key";

struct Scene {
    gateway: TestGateway,
    user: Peer,
    model: ScriptedLlm,
    /// Holds the workspace, `work`.
    folder: TempDir,
    sent: u32,
}

impl Scene {
    async fn new(api: Api) -> Self {
        Self::with(api, "").await
    }

    /// `config` is top-level lines with dotted keys.
    async fn with(api: Api, config: &str) -> Self {
        Self::with_clock(api, Clock::SYSTEM, config).await
    }

    async fn with_clock(api: Api, clock: Clock, config: &str) -> Self {
        let (model, folder) = (ScriptedLlm::start(api).await, TempDir::new().unwrap());
        let workspace = folder.path().join("work");
        std::fs::create_dir(&workspace).unwrap();
        let config = format!(
            "providers.test = {{ api = '{}', baseUrl = '{}', apiKey = '{API_KEY}' }}
             agents.main.model = 'test/large'\nagents.main.workspace = {workspace:?}\n{config}",
            format!("{api:?}").to_lowercase(),
            model.url
        );
        let (gateway, user) = start_on(fresh_database().await, clock, &config).await;
        Self { gateway, user, model, folder, sent: 0 }
    }

    async fn restart(self) -> Self {
        let (gateway, user) = self.gateway.restart().await;
        Self { gateway, user, ..self }
    }

    async fn send(&mut self, message: &str) -> Value {
        self.sent += 1;
        self.user
            .ok(
                "chat.send",
                json!({
                    "sessionKey": KEY,
                    "message": message,
                    "idempotencyKey": format!("run-{}", self.sent),
                }),
            )
            .await
    }

    /// Sends a message, and returns the request that it causes.
    async fn ask(&mut self, message: &str) -> ModelRequest {
        self.send(message).await;
        self.model.next().await
    }

    /// Answers with a tool call, and returns the request that carries its result.
    async fn call(&mut self, request: ModelRequest, tool: &str, arguments: Value) -> ModelRequest {
        request.calls(tool, arguments);
        self.model.next().await
    }

    /// The event that ends the next run of `KEY`.
    async fn run_end(&mut self) -> Value {
        self.user
            .event("chat", |event| {
                event["sessionKey"] == KEY
                    && event["state"] != "status"
                    && event["state"] != "delta"
            })
            .await
    }

    /// Gives the last answer, which must end the run with no further request.
    async fn finish(&mut self, request: ModelRequest, answer: &str) -> Value {
        request.says(answer);
        let end = self.run_end().await;
        assert!(end["state"] == "final" && self.model.is_unasked(), "{end}");
        end
    }

    async fn messages(&mut self) -> Value {
        self.user.ok("chat.history", json!({ "sessionKey": KEY })).await["messages"].clone()
    }
}

fn open_plan() -> Value {
    json!({ "plan": plan(&["completed", "in_progress"]) })
}

//! Running the stages of a step, one after the other.

use std::fs::File;

use headway_model::address::{Address, MAIN};
use headway_model::flow::{StepResult, TaskStatus};
use headway_pipeline_language::Json;
use headway_pipeline_language::cost::MODEL_ITEM;
use headway_pipeline_language::provenance::{OnStale, Rule};
use headway_pipeline_language::stages::{AgentTurn, Ask, Order, Reshape, Stages};
use headway_store::{CheckedAddress, Continuation};
use headway_system::{clock, text_file};
use serde_json::{Value, json};

use super::{Asked, Outcome, Work, Worked, llm_step};
use crate::flows::agent_tasks::{self, Errand};
use crate::pipelines::gate;
use crate::runtime::process::Ending;

/// The items between two stages, as JSON.
const MAX_ITEMS_BYTES: usize = 16 << 20;

impl Work<'_> {
    pub(super) async fn run_stages(&mut self, stages: &Stages) -> Worked<StepResult> {
        let (attempt, mut is_unfed) = (self.attempt, false);
        let mut so_far = attempt.continuation.clone().unwrap_or_default();
        let mut items = match &attempt.continuation {
            Some(continuation) => {
                Json::parse(&continuation.items).map_or_else(Vec::new, Json::into_items)
            }
            None => {
                let input = attempt.values.input(attempt.steps[attempt.position].stdin.as_ref())?;
                is_unfed = input
                    .as_ref()
                    .is_none_or(|it| it.as_str().is_some_and(|it| it.trim().is_empty()));
                stages.items(input.map(|it| it.into_owned()))
            }
        };
        for (place, stage) in stages.list.iter().enumerate().skip(so_far.stage) {
            if self.stop.is_cancelled() {
                return Err(Ending::Stopped.into());
            }
            let asks = |asked, items: Vec<Json>| {
                let items = Json::Array(items).encode();
                Outcome::Asks(
                    Continuation { stage: place + 1, items, ..so_far.clone() },
                    Box::new(asked),
                )
            };
            items = match stage.order(&attempt.values)? {
                Order::Reshape(reshape) => aside(move || bounded(reshape.apply(items)?)).await?,
                Order::TemplateFile(file) => {
                    let file = attempt.surroundings.folder.join(file);
                    aside(move || Reshape::template(&read_template(&file)?)?.apply(items)).await?
                }
                Order::Print(print) => {
                    so_far.printed += &aside(move || print(&items)).await?;
                    Vec::new()
                }
                Order::Exec(exec) => {
                    exec.items(&self.run_command(&exec.command, exec.input(items), true).await?)?
                }
                Order::GetState(key) => vec![self.get_state(&key).await?],
                Order::SetState(key) => {
                    vec![self.set_state(&key, place, Json::gathered(items)).await?.1]
                }
                Order::DiffLast(key) => {
                    vec![self.diff_last(&key, place, Json::gathered(items)).await?]
                }
                Order::Ask(question) => {
                    let request = gate::input(
                        &question.prompt,
                        question.schema.clone(),
                        question.subject(&items),
                    );
                    return Err(asks(Asked::Input(request), Vec::new()).into());
                }
                Order::Approve(consent) => {
                    let request = gate::approval_of(
                        &consent.prompt,
                        values(items.clone()),
                        consent.preview(&items),
                    );
                    return Err(asks(Asked::Approval(request), items).into());
                }
                // A reference that is missing must not pass for a list with nothing stale in it.
                Order::Provenance(_) if is_unfed && place == 0 => {
                    return Err(
                        "provenance.check has no input: its stdin is missing, or is no JSON"
                            .to_owned()
                            .into(),
                    );
                }
                Order::Provenance(rule) => self.check_provenance(rule, items)?,
                Order::Invoke { ask, retries, keeps_provenance } => {
                    let ask = Ask { input: given(items), ..ask };
                    let answer = self.ask_model(&ask, retries, keeps_provenance).await?;
                    vec![Json::of(&json!({
                        "kind": MODEL_ITEM,
                        "model": answer.model.to_string(),
                        "output": { "format": "json", "text": answer.value.to_string(), "data": answer.value },
                        "usage": answer.usage,
                    }))]
                }
                Order::Task(ask) => {
                    let ask = Ask { input: ask.input.or(given(items)), ..ask };
                    let llm_step::Answer { value, model, .. } =
                        self.ask_model(&ask, 0, false).await?;
                    vec![Json::of(&json!({
                        "content": [{ "type": "text", "text": value.to_string() }],
                        "details": { "json": value, "provider": model.provider, "model": model.model },
                    }))]
                }
                Order::Agent(turn) => vec![self.ask_agent(&turn, place, &items).await?],
            };
        }
        let result = stages.result(items, so_far.printed);
        Ok(StepResult {
            approved: so_far.approved_by.is_some(),
            approved_by: so_far.approved_by,
            ..result
        })
    }

    fn check_provenance(&self, rule: Rule, items: Vec<Json>) -> Worked<Vec<Json>> {
        match rule.apply(values(items), self.gateway.clock.now())? {
            fresh if fresh.is_empty() && rule.on_stale == OnStale::Drop => Err(Outcome::Blocked(
                "No item is left: each was stale or had no source.".to_owned(),
            )
            .into()),
            checked => Ok(checked.iter().map(Json::of).collect()),
        }
    }

    async fn ask_model(
        &mut self,
        ask: &Ask,
        retries: u32,
        keeps_provenance: bool,
    ) -> Worked<llm_step::Answer> {
        let asked = llm_step::ask(self.gateway, ask, retries, keeps_provenance, &mut self.charges);
        Ok(self.stop.run_until_cancelled(asked).await.ok_or(Ending::Stopped)??)
    }

    async fn ask_agent(&mut self, turn: &AgentTurn, place: usize, items: &[Json]) -> Worked<Json> {
        let (config, key) = (&self.gateway.config, turn.session.as_deref().unwrap_or(MAIN));
        let address = Address::parse(key, turn.agent.as_deref(), Some(config.home_agent()))
            .map_err(|it| it.message)?;
        config.agent(address.agent_id()).map_err(|it| it.message)?;
        let (session_key, run_id) =
            (address.display_key(), format!("pipeline:{}:{place}", self.task_id));
        if self.attempt.waiting_agent.as_ref().is_some_and(|it| it.display_key() == session_key) {
            return Err(format!("{session_key} waits for this pipeline, so it cannot answer it; name another --session-key").into());
        }
        self.is_final = true;
        let errand = Errand {
            address: CheckedAddress::own(address),
            message_id: run_id.clone(),
            message: turn.message(items),
            fresh_label: None,
        };
        let (stop, limit) = (self.stop.child_token(), turn.timeout.unwrap_or_default());
        let mut done =
            std::pin::pin!(agent_tasks::ask(self.gateway, self.task_id, errand, stop.clone()));
        let report = tokio::select! {
            report = &mut done => report.map_err(|it| it.message)?,
            () = self.gateway.clock.sleep(clock::duration(limit)), if turn.timeout.is_some() => {
                stop.cancel();
                _ = done.await;
                return Err(Ending::TimedOut(limit).into());
            }
        };
        match (report.status, report.error) {
            (Some(TaskStatus::Succeeded), _) => Ok(Json::of(&json!({
                "runId": run_id,
                "status": "ok",
                "summary": "completed",
                "sessionKey": session_key,
                "result": { "payloads": Vec::from_iter(report.terminal_summary.map(|text| json!({ "text": text }))) },
            }))),
            _ if self.stop.is_cancelled() => Err(Ending::Stopped.into()),
            (_, why) => Err(format!(
                "The agent gave no answer. {}",
                why.as_deref().unwrap_or("It was stopped.")
            )
            .into()),
        }
    }
}

/// On a thread where long work holds nothing else up.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}

/// Each stage could otherwise double what the one before it made.
fn bounded(items: Vec<Json>) -> Result<Vec<Json>, String> {
    let is_small = items.iter().map(|item| item.encode().len()).sum::<usize>() <= MAX_ITEMS_BYTES;
    is_small.then_some(items).ok_or(format!("The items exceed {MAX_ITEMS_BYTES} bytes."))
}

fn read_template(file: &std::path::Path) -> Result<String, String> {
    let read = || {
        // Opening a pipe would wait for ever.
        anyhow::ensure!(file.metadata()?.is_file(), "it is no regular file");
        text_file::read(File::open(file)?)
    };
    read().map_err(|fault| format!("template --file {}: {fault}", file.display()))
}

fn values(items: Vec<Json>) -> Vec<Value> {
    items.into_iter().map(Json::into_value).collect()
}

fn given(items: Vec<Json>) -> Option<Value> {
    (!items.is_empty()).then(|| values(items).into())
}

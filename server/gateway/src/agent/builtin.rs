//! The built-in agent: ask the model, run its tools, and repeat until it answers.

use headway_llm::{Definition, Llm, LlmError, Reply, Request};
use headway_model::chat::policy::{self, Conduct, ReminderFacts, Tool};
use headway_model::chat::{Body, Message, Part, StopReason, ToolCall, instructions};
use headway_model::session::{Ending, Outcome, TurnKind};
use headway_model::wire::Error;

use super::context::Context;
use super::reply_stream::ReplyStream;
use crate::agent::tools;
use crate::cards::first_viewer;
use crate::config::Config;
use crate::runtime::live_turns::LiveTurn;
use crate::sessions::TurnWriter;

const MAX_STATUS_REQUESTS: u32 = 8;

pub async fn take_turn(writer: &TurnWriter, turn: &LiveTurn) -> Result<Ending, Error> {
    let mut agent = Agent::prepare(writer, turn).await?;
    let limit = if turn.kind == TurnKind::Status {
        MAX_STATUS_REQUESTS
    } else {
        writer.gateway.config.runs.max_turns.get()
    };
    let mut was_empty = false;
    for _ in 0..limit {
        agent.take_steering().await?;
        let reply = match agent.ask_llm().await {
            // The answer stands, even if it cannot be checked.
            Err(_) if agent.is_checking => return Ok(agent.done()),
            reply => reply?,
        };
        let owes_words =
            turn.kind == TurnKind::Reply && !agent.is_checking && !agent.conduct.handed_off;
        let is_shown = agent.record_reply(&reply).await?;
        let is_empty = owes_words
            && reply.text.trim().is_empty()
            && reply.calls.is_empty()
            && !reply.is_cut_off;
        match (is_empty, std::mem::replace(&mut was_empty, is_empty)) {
            (true, false) => {
                agent.context.add_unseen(instructions::EMPTY_REPLY.to_owned());
                continue;
            }
            (true, true) if agent.answer.is_none() => {
                return Err(Error::invalid(format!(
                    "The model {} gave an empty reply twice.",
                    agent.llm.name
                )));
            }
            _ => {}
        }
        for (index, call) in reply.calls.iter().enumerate() {
            let obstacle = match () {
                () if reply.is_cut_off => Some(instructions::CALL_CUT_OFF),
                () if index > 0 && agent.has_word_from_user() => Some(instructions::CALL_OVERTAKEN),
                () => None,
            };
            agent.run_tool(call, obstacle).await?;
        }
        if agent.conduct.has_yielded {
            return Ok(agent.done());
        }
        if reply.calls.is_empty() {
            if reply.is_cut_off && agent.answer.is_none() {
                return Err(Error::invalid(
                    "The model reached its length limit before it answered; raise the provider's maxTokens.",
                ));
            }
            let has_open_steps = writer.session().is_some_and(|session| {
                session.card().is_some_and(|card| card.current_step().is_some())
            });
            if !policy::needs_self_check(
                turn.kind,
                agent.conduct,
                is_shown && !reply.is_cut_off,
                has_open_steps,
            ) {
                return Ok(agent.done());
            }
            // A message that waits comes first, since the check invites silence.
            if !agent.has_word_from_user() {
                (agent.conduct.was_checked, agent.is_checking) = (true, true);
                agent.context.add_unseen(instructions::self_check());
            }
        }
    }
    Err(Error::invalid(format!(
        "The run was still going after {limit} model requests, which is runs.maxTurns."
    )))
}

struct Agent<'a> {
    writer: &'a TurnWriter,
    turn: &'a LiveTurn,
    /// As they were when the turn began.
    config: &'a Config,
    llm: Llm<'a>,
    system_prompt: String,
    tools: Vec<(&'static str, Definition)>,
    context: Context<'a>,
    conduct: Conduct,
    /// The next reply answers the self-check.
    is_checking: bool,
    /// The last words that the user saw.
    answer: Option<Body>,
}

impl<'a> Agent<'a> {
    async fn prepare(writer: &'a TurnWriter, turn: &'a LiveTurn) -> Result<Self, Error> {
        let (config, agent_id) = (writer.gateway.config.get(), writer.address.agent_id());
        let mut llm = config.llm(config.model_of(agent_id)?, &writer.gateway.clock);
        llm.effort = config.agent(agent_id)?.effort;
        let tools = tools::offered(writer);
        let mut context = Context::load(writer, config, &turn.opening).await?;
        if turn.kind == TurnKind::Status {
            context.add_unseen(instructions::refresh_while_idle(turn.opening.card()));
        }
        let system_prompt = system_prompt(writer, &tools).await?;
        let tools = tools.into_iter().map(|tool| (tool.name(), tools::definition(tool))).collect();
        Ok(Self {
            writer,
            turn,
            config,
            llm,
            system_prompt,
            tools,
            context,
            conduct: Conduct::default(),
            is_checking: false,
            answer: None,
        })
    }

    fn has_word_from_user(&self) -> bool {
        let is_users =
            |message: &Message| matches!(message.body, Body::User { from_subagent: None, .. });
        self.writer
            .session()
            .is_some_and(|session| session.conversation().inbox.iter().any(is_users))
    }

    async fn take_steering(&mut self) -> Result<(), Error> {
        let Some(session) = self
            .writer
            .session()
            .filter(|session| self.turn.kind == TurnKind::Reply && session.has_steering())
        else {
            return Ok(());
        };
        let steering = self.writer.edit(|session, _| session.take_steering()).await?;
        steering.messages.iter().for_each(|message| self.context.add(message.seq, &message.body));
        self.is_checking &= steering.messages.is_empty();
        if steering.wants_refresh {
            self.context.add_unseen(instructions::refresh_during_run(session.card()));
        }
        Ok(())
    }

    async fn ask_llm(&mut self) -> Result<Reply, Error> {
        self.context.fit_budget().await?;
        match self.stream_reply().await {
            // Our estimate of the context's size is rough; the model's own word decides.
            Err(LlmError::ContextTooLong(_)) if self.context.halve().await? => {
                Ok(self.stream_reply().await?)
            }
            outcome => Ok(outcome?),
        }
    }

    async fn stream_reply(&self) -> Result<Reply, LlmError> {
        let mut stream =
            ReplyStream::start(&self.writer.gateway, self.turn, self.conduct.was_checked);
        let request = Request {
            system_prompt: &self.system_prompt,
            messages: self.context.messages(),
            tools: &self.tools,
        };
        self.llm.ask(request, |text| stream.add(text)).await
    }

    /// Whether the reply says anything.
    async fn record_reply(&mut self, reply: &Reply) -> Result<bool, Error> {
        self.is_checking = false;
        let text = if self.conduct.was_checked {
            policy::without_no_reply(&reply.text)
        } else {
            &reply.text
        };
        let is_silent = text.trim().is_empty();
        let stop_reason = match (reply.is_cut_off, reply.calls.is_empty()) {
            (true, _) => StopReason::Length,
            (false, true) => StopReason::Stop,
            (false, false) => StopReason::ToolUse,
        };
        let body = Body::assistant(
            if is_silent { String::new() } else { text.to_owned() },
            reply.calls.clone(),
            stop_reason,
        );
        // Taken before the write is queued, so that a stop which comes after it stores no second copy.
        self.turn.unrecorded.lock().clear();
        if !is_silent {
            self.answer = Some(Body::assistant(text.to_owned(), Vec::new(), stop_reason));
        }
        let (is_kept, spending) = (
            !is_silent || !reply.calls.is_empty(),
            self.config.spending(self.llm.name, reply.usage),
        );
        // Thoughts can hold the whole reply, which must not bring back words that were taken out.
        let thoughts = reply.thoughts.clone().filter(|_| text == reply.text);
        if is_kept {
            let seq =
                self.writer.record_with(vec![body.clone()], thoughts.clone(), spending).await?;
            self.context.add_reply(seq, &body, thoughts);
        } else if spending.is_some() {
            self.writer.record_with(Vec::new(), None, spending).await?;
        }
        Ok(!is_silent)
    }

    async fn run_tool(&mut self, call: &ToolCall, obstacle: Option<&str>) -> Result<(), Error> {
        // Broken arguments must never read as `{}`, which would clear the card.
        let outcome = match &call.arguments {
            _ if let Some(obstacle) = obstacle => Err(Error::invalid(obstacle)),
            arguments if arguments.is_object() || call.name == Tool::SessionsYield.name() => {
                tools::run(self.writer, &mut self.conduct, &call.name, arguments.clone()).await
            }
            _ => Err(Error::invalid(instructions::CALL_UNREADABLE)),
        };
        let is_error = outcome.is_err();
        let texts =
            outcome.map_or_else(|error| vec![format!("Error: {error}")], |output| output.texts);
        let content = texts.into_iter().map(|text| Part::Text { text }).collect();
        let result = Body::ToolResult {
            content,
            tool_call_id: call.id.clone(),
            tool_name: call.name.clone(),
            is_error,
        };
        let seq = self.writer.record(vec![result.clone()]).await?;
        self.context.add(seq, &result);
        Ok(())
    }

    fn done(self) -> Ending {
        Ending { outcome: Outcome::Done, reply: self.answer }
    }
}

async fn system_prompt(writer: &TurnWriter, tools: &[Tool]) -> Result<String, Error> {
    let config = &writer.gateway.config;
    let agent = config.agent(writer.address.agent_id())?;
    let facts = ReminderFacts {
        has_card_tool: tools.contains(&Tool::ProgressCard),
        is_main_session: writer.address.is_main(),
        reminds_main: config.cards.remind_main,
        has_renderer: first_viewer::has_connected(&writer.gateway).await?,
        is_utility_model: agent.model == agent.utility_model,
    };
    let mut parts = vec![
        if writer.address.is_subagent() { instructions::SUBAGENT } else { instructions::AGENT }
            .to_owned(),
    ];
    parts.extend(
        agent.workspace.as_ref().map(|folder| format!("Your workspace is {}.", folder.display())),
    );
    parts.extend(policy::should_remind(facts).then(|| instructions::REMINDER.to_owned()));
    Ok(parts.join("\n\n"))
}

//! `scripts/real-clients --record` wrote each client's signs, and between them the state that the
//! moment called for.

use std::collections::HashMap;

use headway_companion::clients::{Client, Context, Sign, is_card_tool};
use headway_companion::service::Recorded;
use headway_model::address::Address;
use headway_model::card::Content;
use headway_model::outside::{Event, MAIN_AGENT, Tracker};
use headway_model::session::{ProgressState, Session, Source, Writer};
use headway_model::{Millis, SECOND};
use serde::Deserialize;

const RECORDED: [&str; 5] = ["claude", "codex", "opencode", "gemini", "copilot"];
/// A recording has no signs for the time in which a moment was looked at.
const LOOK: Millis = 1500;

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Sign(Recorded),
    Expect { expect: Expectation },
}

#[derive(Deserialize)]
struct Expectation {
    moment: String,
    session: String,
    state: ProgressState,
}

struct Followed {
    tracker: Tracker,
    session: Session,
}

impl Followed {
    fn new(name: &str) -> Self {
        let session = Session::new(Address::named("main", name), String::new(), Source::Hook, 0);
        Self { tracker: Tracker::new("job".into()), session }
    }

    fn take(
        &mut self,
        client: &Client,
        Recorded { at, conversation, folder, sign, .. }: &Recorded,
    ) {
        self.pass(*at);
        for event in client.events(sign, &Context { conversation, folder, tracker: &self.tracker })
        {
            if let (Event::ToolStarted(call), Sign::Hook(hook)) = (&event, sign)
                && is_card_tool(&call.name)
                && call.agent == MAIN_AGENT
            {
                // The MCP server's part.
                let input = hook.get("tool_input").unwrap_or(&hook["args"]);
                let card = Content::new(None, Vec::deserialize(&input["plan"]).ok()).unwrap();
                self.session.write_card(card, Writer::Plain, *at);
            }
            self.tracker.apply(event, *at);
        }
        self.pass(*at);
    }

    fn pass(&mut self, now: Millis) {
        self.tracker.settle(now);
        while let Some((report, receipt)) =
            self.tracker.report().filter(|_| self.tracker.has_news())
        {
            self.session.sync_job(report, Some(String::new()), now).unwrap();
            self.tracker.confirm(&receipt);
        }
    }
}

/// The moments that read wrong when only some signs arrive.
fn wrong_moments(name: &str, arrives: impl Fn(&Sign) -> bool) -> Vec<String> {
    let client = Client::named(name).unwrap();
    let recording = String::from_utf8(crate::fixture(&format!("recordings/{name}.jsonl"))).unwrap();
    let (mut sessions, mut wrong, mut now, mut moments) = (HashMap::new(), Vec::new(), 0, 0);
    for line in recording.lines().map(|line| serde_json::from_str(line).unwrap()) {
        match line {
            Line::Sign(recorded) => {
                now = recorded.at;
                let name = client.session(&recorded.conversation);
                let followed =
                    sessions.entry(name.to_lowercase()).or_insert_with(|| Followed::new(&name));
                if arrives(&recorded.sign) {
                    followed.take(client, &recorded);
                }
            }
            Line::Expect { expect: Expectation { moment, session, state } } => {
                let followed: &mut Followed = sessions.get_mut(&session).unwrap();
                followed.pass(now + LOOK);
                moments += 1;
                if followed.session.progress_state() != state {
                    wrong.push(moment);
                }
            }
        }
    }
    assert!(moments >= 25 && now > SECOND, "the recording of {name} is cut short");
    wrong
}

#[test]
fn every_recorded_moment_reads_right() {
    for name in RECORDED {
        assert_eq!(wrong_moments(name, |_| true), [""; 0], "{name}");
    }
}

#[test]
fn without_its_undocumented_interfaces_a_client_falls_back_on_hooks_and_processes() {
    let is_documented = |sign: &Sign| {
        !matches!(sign, Sign::Status(_) | Sign::Transcript(_) | Sign::TranscriptRewritten)
    };
    let wrong = RECORDED.map(|name| (name, wrong_moments(name, is_documented)));
    insta::assert_debug_snapshot!(wrong);
}

//! The built-in agent's decisions, apart from the loop that acts on them.

use crate::address::Address;
use crate::card::tool;
use crate::session::TurnKind;

/// What the model answers to a self-check when its answer already stands.
pub const NO_REPLY: &str = "NO_REPLY";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    ProgressCard,
    Dashboard,
    AskUser,
    SessionsSpawn,
    SessionsYield,
    Read,
    List,
    Exec,
    Lobster,
}

impl Tool {
    pub const ALL: [Self; 9] = [
        Self::ProgressCard,
        Self::Dashboard,
        Self::AskUser,
        Self::SessionsSpawn,
        Self::SessionsYield,
        Self::Read,
        Self::List,
        Self::Exec,
        Self::Lobster,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ProgressCard => tool::NAME,
            Self::Dashboard => "dashboard",
            Self::AskUser => "ask_user",
            Self::SessionsSpawn => "sessions_spawn",
            Self::SessionsYield => "sessions_yield",
            Self::Read => "read",
            Self::List => "list",
            Self::Exec => "exec",
            Self::Lobster => "lobster",
        }
    }
}

/// The tools of a turn, before the configuration takes any away.
pub fn tools(
    session: &Address,
    kind: TurnKind,
    has_workspace: bool,
) -> impl Iterator<Item = Tool> + use<> {
    let (is_parent, may_act) = (!session.is_subagent(), kind == TurnKind::Reply);
    Tool::ALL.into_iter().filter(move |tool| match tool {
        Tool::ProgressCard => is_parent,
        Tool::Dashboard | Tool::SessionsSpawn | Tool::SessionsYield => is_parent && may_act,
        Tool::AskUser => may_act,
        Tool::Read | Tool::List => has_workspace,
        Tool::Exec | Tool::Lobster => has_workspace && may_act,
    })
}

#[derive(Debug, Clone, Copy)]
pub struct ReminderFacts {
    pub has_card_tool: bool,
    pub is_main_session: bool,
    pub reminds_main: bool,
    /// Something that can show a card has connected at some time.
    pub has_renderer: bool,
    pub is_utility_model: bool,
}

/// Whether the system prompt reminds the model of its card. A subagent has no card tool.
pub fn should_remind(facts: ReminderFacts) -> bool {
    facts.has_card_tool
        && (!facts.is_main_session || facts.reminds_main)
        && facts.has_renderer
        && !facts.is_utility_model
}

/// What one turn has done so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Conduct {
    /// Its last successful card write had open steps.
    pub left_steps_open: bool,
    pub handed_off: bool,
    pub has_yielded: bool,
    pub was_checked: bool,
}

/// Whether the model is asked once more before its answer ends the run. A run that is cancelled or
/// waits for approval gives no answer, so it never comes to this.
pub fn needs_self_check(
    kind: TurnKind,
    conduct: Conduct,
    is_normal_answer: bool,
    card_has_open_steps: bool,
) -> bool {
    let owes_reply = kind == TurnKind::Reply && !conduct.handed_off;
    owes_reply
        && is_normal_answer
        && conduct.left_steps_open
        && card_has_open_steps
        && !conduct.was_checked
}

/// The reply to a self-check, less a last line that is `NO_REPLY`.
pub fn without_no_reply(text: &str) -> &str {
    without_last_line_if(text, |line| line == NO_REPLY)
}

/// What a chat is sent of an answer: not the word `NO_REPLY`, and nothing if that was all.
pub fn for_a_chat(answer: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_wrapping = |c: char| "\"'`*_".contains(c);
    let (mut rest, mut from) = (String::new(), 0);
    for (at, _) in answer.match_indices(NO_REPLY) {
        let (before, after) = (&answer[from.min(at)..at], &answer[at + NO_REPLY.len()..]);
        let (before, after) =
            (before.trim_end_matches(is_wrapping), after.trim_start_matches(is_wrapping));
        if !before.ends_with(is_in_word) && !after.starts_with(is_in_word) {
            rest += before;
            from = answer.len() - after.trim_start_matches(['.', ' ']).len();
        }
    }
    if from == 0 {
        return answer.to_owned();
    }
    // Some models answer `{"action": "NO_REPLY"}`.
    if serde_json::from_str::<serde_json::Value>(answer).is_ok_and(|it| it["action"] == NO_REPLY) {
        return String::new();
    }
    rest += &answer[from..];
    if rest.chars().all(|c| c.is_whitespace() || c.is_ascii_punctuation()) {
        String::new()
    } else {
        rest.trim().to_owned()
    }
}

/// The part of such a reply that can be shown while it is still streaming.
pub fn before_possible_no_reply(text: &str) -> &str {
    without_last_line_if(text, |line| NO_REPLY.starts_with(line))
}

fn without_last_line_if(text: &str, is_dropped: impl Fn(&str) -> bool) -> &str {
    let (before, last) = text.trim_end().rsplit_once('\n').unwrap_or(("", text));
    if is_dropped(unwrapped(last)) { before.trim_end() } else { text }
}

/// Models like to wrap the word in quotes or emphasis.
fn unwrapped(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`*.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_reply_never_reaches_a_chat() {
        for (answer, sent) in [
            ("NO_REPLY", ""),
            (" **NO_REPLY**.\n", ""),
            ("All is well.\nNO_REPLY", "All is well."),
            ("NO_REPLY Two rows\nchanged.", "Two rows\nchanged."),
            ("Nothing new.NO_REPLY", "Nothing new."),
            ("没有变化。NO_REPLY", "没有变化。"),
            (r#"{"action":"NO_REPLY"}"#, ""),
            ("Set NO_REPLY_TO. ", "Set NO_REPLY_TO. "),
        ] {
            assert_eq!(for_a_chat(answer), sent);
        }
    }

    #[test]
    fn each_kind_of_turn_gets_its_tools() {
        for (session, kind, has_workspace, expected) in [
            (
                "job",
                TurnKind::Reply,
                true,
                "progress_card dashboard ask_user sessions_spawn sessions_yield read list exec lobster",
            ),
            (
                "job",
                TurnKind::Reply,
                false,
                "progress_card dashboard ask_user sessions_spawn sessions_yield",
            ),
            ("job", TurnKind::Status, true, "progress_card read list"),
            ("job", TurnKind::Status, false, "progress_card"),
            ("subagent:1", TurnKind::Reply, true, "ask_user read list exec lobster"),
        ] {
            let names: Vec<_> = tools(&Address::named("main", session), kind, has_workspace)
                .map(Tool::name)
                .collect();
            assert_eq!(names.join(" "), expected);
        }
    }

    #[test]
    fn the_reminder_needs_every_condition() {
        let all = ReminderFacts {
            has_card_tool: true,
            is_main_session: false,
            reminds_main: false,
            has_renderer: true,
            is_utility_model: false,
        };
        for (facts, expected) in [
            (all, true),
            (ReminderFacts { has_card_tool: false, ..all }, false),
            (ReminderFacts { is_main_session: true, ..all }, false),
            (ReminderFacts { is_main_session: true, reminds_main: true, ..all }, true),
            (ReminderFacts { has_renderer: false, ..all }, false),
            (ReminderFacts { is_utility_model: true, ..all }, false),
        ] {
            assert_eq!(should_remind(facts), expected, "{facts:?}");
        }
    }

    #[test]
    fn only_an_open_checklist_of_this_run_earns_one_check() {
        let open = Conduct { left_steps_open: true, ..Conduct::default() };
        for (kind, conduct, is_normal_answer, card_has_open_steps, expected) in [
            (TurnKind::Reply, open, true, true, true),
            (TurnKind::Reply, Conduct::default(), true, true, false),
            (TurnKind::Reply, Conduct { was_checked: true, ..open }, true, true, false),
            (TurnKind::Reply, Conduct { handed_off: true, ..open }, true, true, false),
            (TurnKind::Reply, open, false, true, false),
            (TurnKind::Reply, open, true, false, false),
            (TurnKind::Status, open, true, true, false),
        ] {
            assert_eq!(
                needs_self_check(kind, conduct, is_normal_answer, card_has_open_steps),
                expected,
                "{kind:?} {conduct:?}"
            );
        }
    }

    #[test]
    fn silence_is_recognised_while_it_streams() {
        for (text, may_become, is) in [
            ("NO_", true, false),
            (" `NO_REPLY`.\n", true, true),
            ("NO", true, false),
            ("NOTE", false, false),
        ] {
            let after_words = format!("Explained.\n\n{text}");
            assert_eq!(
                (before_possible_no_reply(text).is_empty(), without_no_reply(text).is_empty()),
                (may_become, is || text.is_empty()),
                "{text}"
            );
            assert_eq!(without_no_reply(&after_words) == "Explained.", is, "{text}");
        }
    }
}

//! Whether a reply leaves a question open.

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
/// Emphasis, quotes and brackets may close after the mark. A backtick may not: that is code.
const CLOSERS: [char; 8] = ['*', '_', ')', '"', '\'', '”', '’', '」'];
const SENTENCE_ENDS: [&str; 3] = [". ", "! ", "。"];

/// The sentence that `reply` ends in, if that is a question.
pub fn closing_question(reply: &str) -> Option<&str> {
    let line = reply.trim_end().lines().next_back()?;
    if !line.trim_end_matches(CLOSERS).ends_with(QUESTION_MARKS) {
        return None;
    }
    let starts_sentence = |at: &usize| !line[*at..].starts_with(char::is_lowercase);
    let starts = SENTENCE_ENDS
        .iter()
        .flat_map(|end| line.match_indices(end).map(|(at, end)| at + end.len()));
    Some(line[starts.filter(starts_sentence).max().unwrap_or(0)..].trim().trim_matches(['*', '_']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_closing_question_counts() {
        for (reply, question) in [
            ("I found two. Should I drop one?", Some("Should I drop one?")),
            ("Done.\n\n**Shall I push?**\n", Some("Shall I push?")),
            ("Use a cache, e.g. in memory?", Some("Use a cache, e.g. in memory?")),
            ("完成了。要继续吗？", Some("要继续吗？")),
            ("Why did it fail? The key was wrong.", None),
            ("It now calls `parse()?`", None),
            ("```rust\nparse()?\n```", None),
            ("", None),
        ] {
            assert_eq!(closing_question(reply), question, "{reply}");
        }
    }
}

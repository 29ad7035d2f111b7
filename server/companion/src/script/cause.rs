//! The line of a failed command's output that names the cause. That is seldom its last.

use std::sync::LazyLock;

use regex::Regex;

use super::progress::{Progress, regex};

/// An error further back than this was probably got over.
const NEAR_THE_END: usize = 80;
const AT_THE_END: usize = 10;

enum Pick {
    /// What follows the first is its consequence.
    First,
    /// Each one wraps the one before.
    Last,
    AfterFirst,
}

/// Surest first.
static FORMS: LazyLock<[(Regex, Pick); 6]> = LazyLock::new(|| {
    [
        // pytest
        (r"^E {3,}\S", Pick::First),
        (r"^(FAILED|ERROR) \S+ - ", Pick::First),
        (r"^thread .* panicked at .*:$", Pick::AfterFirst),
        // An exception of Python, JavaScript or Java
        (r"^(Uncaught |Caused by: )?[\w.]*(Error|Exception)( \[\w+\])?(:|$)", Pick::Last),
        // Compilers, linkers, git, curl and rsync
        (
            r"^(error(\[\w+\])?|fatal|rsync|curl): |: (fatal )?error( \w+)?: |undefined reference to",
            Pick::First,
        ),
        (r"\b(ERROR|FATAL)\b|: (command )?not found$", Pick::Last),
    ]
    .map(|(pattern, pick)| (regex(pattern), pick))
});
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i-u)\b(error|failed|fatal|cannot|could not|unable|denied|refused|not found|no such)\b",
    )
});

/// `streams` has stderr before stdout.
pub fn find<'a>(streams: &[Vec<&'a str>]) -> Option<&'a str> {
    let ends =
        |count: usize| streams.iter().map(move |lines| &lines[lines.len().saturating_sub(count)..]);
    let by_form = FORMS.iter().find_map(|(form, pick)| {
        ends(NEAR_THE_END).find_map(|lines| {
            let is_it = |line: &&str| form.is_match(line.trim_end());
            match pick {
                Pick::First => lines.iter().copied().find(is_it),
                Pick::Last => lines.iter().copied().rfind(is_it),
                Pick::AfterFirst => lines.get(lines.iter().position(is_it)? + 1).copied(),
            }
        })
    });
    by_form.or_else(|| {
        ends(AT_THE_END).find_map(|lines| {
            let said = || {
                lines.iter().copied().filter(|it| !it.trim().is_empty() && !Progress::is_bar(it))
            };
            said().rfind(|line| TROUBLE.is_match(line)).or_else(|| said().next_back())
        })
    })
}

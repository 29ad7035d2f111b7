//! Whether a shell command is only what it seems.

/// One command with its arguments: no operator, substitution or redirection. In doubt, it is not.
pub fn is_simple_command(command: &str) -> bool {
    if command.contains(|c: char| c.is_control() && c != '\t') {
        return false;
    }
    let mut quote = None;
    let mut chars = command.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = chars.next(),
            (_, '$' | '`') | (None, ';' | '&' | '|' | '<' | '>' | '(' | ')') => return false,
            (None, '\'' | '"') => quote = Some(c),
            _ => {}
        }
    }
    quote.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_decides_what_is_an_operator() {
        for simple in
            ["cargo test", "cargo test -- --skip 'a;b|$c'", r#"grep "a|b" src/*.rs"#, r"echo a\;b"]
        {
            assert!(is_simple_command(simple), "{simple}");
        }
        for compound in [
            "cargo test; anything",
            "cargo test && b",
            "cargo test | b",
            "cargo test &",
            "cargo test > out",
            "cargo test < in",
            "cargo test $(b)",
            "cargo test \"`b`\"",
            "cargo test \"$HOME\"",
            "cargo test\nb",
            "cargo test #'\nb\n'",
            r"cargo test '\'; b",
            r#"cargo test \"; b; \""#,
            "cargo test 'open",
        ] {
            assert!(!is_simple_command(compound), "{compound}");
        }
    }
}

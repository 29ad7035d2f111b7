use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[test]
fn stripping_loses_no_words() {
    for (markdown, words) in [
        (
            "Vec<String>, Option<Table> and Box<U> stay",
            "Vec<String>, Option<Table> and Box<U> stay",
        ),
        ("<B>Bold</B> and <u>under</u>lined", "Bold and underlined"),
        ("<String>\n**next**", "<String> next"),
        ("Intro\n\n<progress value=1 max=2 />\n**Next**", "Intro 1/2 Next"),
        ("<table><tr><td>a</td><td>b &amp; c</td></tr></table>", "a b & c"),
        ("<textarea>kept</textarea> <title>too</title>", "kept too"),
        ("a <script>hidden(*x*)</script> b <STYLE>p{}</STYLE> c", "a b c"),
        ("<div>a<script>hidden()</script>b<!-- aside --></div>", "a b"),
        ("<details>\n<summary>Log</summary>\n- **a**\n- b\n</details>", "Log a b"),
        ("<script> is blocked\n\n**Next**", "<script> is blocked Next"),
        ("if a<b and c>d, cp <source file> <dest>", "if a<b and c>d, cp <source file> <dest>"),
        ("Blocked the <script> tag today", "Blocked the <script> tag today"),
        ("Now copy <source> to <output>", "Now copy <source> to <output>"),
        ("![chart](/c.png) [![badge](/b.svg)](/ci) <img src=x alt=plot>", "chart badge plot"),
        ("| a | b |\n|-|-|\n| `c` | d<br>e |", "a b c d e"),
    ] {
        assert_eq!(to_plain_text(markdown), words);
    }
}

#[test]
fn a_bar_is_rebuilt_from_what_it_says() {
    let html = to_html(r#"<progress aria-label="a &lt;b&gt;" value="1" max="2" onclick="x()">"#);
    assert!(
        html.contains(
            r#"a &lt;b&gt;</span> <progress aria-label="a &lt;b&gt;" value="1" max="2"></progress>"#
        ),
        "{html}"
    );
}

#[test]
fn a_task_list_becomes_the_plan_and_the_rest_the_note() {
    for (markdown, plan, note) in [
        (
            "# Title\n\n- [X] One **bold**\n- [ ] Two\n  lines\n\nAfter\n",
            "+One bold|Two lines",
            "# Title\n\nAfter",
        ),
        ("1. [ ] Outer\n   - [x] Inner\n   - aside\n", "Outer|+Inner", "- aside"),
        (
            "Before\n- [ ] Step\n\n    Why it matters\n- plain\n",
            "Step",
            "Before\n\nWhy it matters\n- plain",
        ),
        ("- [ ] Fix <input>, see [PR](/7)", "Fix <input>, see PR (/7)", ""),
        ("```\n- [ ] code\n\n\n```\n", "", "```\n- [ ] code\n\n\n```"),
    ] {
        let (steps, rest) = split_task_list(markdown);
        let mark =
            |status| if status == headway_model::card::StepStatus::Completed { "+" } else { "" };
        let steps: Vec<_> =
            steps.iter().map(|step| format!("{}{}", mark(step.status), step.step)).collect();
        assert_eq!((steps.join("|").as_str(), rest.as_str()), (plan, note));
    }
}

#[test]
fn deep_nesting_is_rendered_without_recursion() {
    for markdown in
        [">".repeat(8000), "*a **a ".repeat(500) + &"a** a*".repeat(500), "- ".repeat(4000)]
    {
        assert!(to_html(&format!("{markdown} end")).contains("end"));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(18790), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_active_reaches_the_page(parts in proptest::collection::vec(proptest::sample::select(&[
        "<script>", "</script>", "<img src=x onerror=y>", "<a href=javascript:x>", "[a](javascript:x)", "![a](data:x)", "<svg>",
        "<progress ", "aria-label='", "onclick=x", "'", "\"", "<", ">", "`", "\n", "\n\n", "<!--", "-->", "<style>", "<div>", " ",
    ][..]), 0..14)) {
        let html = to_html(&parts.concat());
        for forbidden in ["<script", "<img", "<svg", "<style", "<div", "href=\"javascript", "href=\"data", " onclick=\""] {
            prop_assert!(!html.contains(forbidden), "{}", html);
        }
    }
}

#[test]
fn deep_nesting_is_cut_and_keeps_its_words() {
    for (opening, closing) in [(">", ""), ("- ", ""), ("![", "](x)"), ("**a ", " a**")] {
        let html = to_html(&format!("{}core{}", opening.repeat(500), closing.repeat(500)));
        assert!(html.contains("core") && html.matches('<').count() < 4 * MAX_DEPTH, "{opening}");
    }
    assert!(to_html("[![*a*](x)](https://example.org)").contains("<em>a</em></a>"));
}

#[test]
fn short_rows_cannot_multiply_a_wide_header() {
    let table = |columns: usize, end: &str| {
        ["|a".repeat(columns), "|-".repeat(columns), format!("x{end}").repeat(columns)].join(end)
    };
    for end in ["\n", "\r\n", "\r"] {
        let wide = table(700, end);
        assert!(to_html(&wide).len() < 2 * wide.len(), "{end:?}");
        assert_eq!(to_html(&table(20, end)).matches("<td").count(), 400);
    }
}

use std::path::Path;

use headway_model::HOUR;
use headway_model::flow::StepResult;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::condition::Condition;
use super::provenance::{OnStale, Rule, check_citations};
use super::{Results, Values, check_text};

fn values() -> Values {
    let stdout = r#"{"n": 2, "text": "${name}", "zero": 0, "rows": [{"name": "a b"}], "same": [{"name": "a b"}], "none": null}"#;
    let result = StepResult { stdout: Some(stdout.to_owned()), ..StepResult::default() };
    let mut values = Values::new([("name".to_owned(), json!("$a.stdout"))].into_iter().collect());
    values.add("a".to_owned(), result);
    values
}

fn diagnostics(text: &str) -> String {
    check_text(Path::new("f"), Ok(text.to_owned()))
        .diagnostics
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn a_fault_names_its_line_and_step() {
    for (second, expected) in [
        ("id: b\n    run: true", ""),
        ("id: a\n    run: x", "f:5: error: step a: the id a is a duplicate"),
        (
            "id: b",
            "f:5: error: step b: a step needs run, pipeline, workflow, parallel, for_each, approval or input",
        ),
        ("id: b\n    for_each: $a.json", "f:6: error: step b: for_each needs a list of steps"),
        (
            "id: b\n    for_each: $a.json\n    steps:\n      - id: item\n        run: x\n        parallel: {}",
            "f:10: error: step b/item: a step of a loop cannot have parallel\nf:8: error: step b/item: the id item is a duplicate",
        ),
        (
            "id: b\n    parallel:\n      branches:\n        - {id: c, run: x}\n        - {id: d, run: x, stdin: $c.json}",
            "f:9: error: step b/d: stdin refers to $c, which has not run by then",
        ),
        (
            "id: b\n    parallel: {branches: [{id: c, run: x, approval: true}]}",
            "f:6: error: step b/c: a branch cannot have approval",
        ),
        (
            "id: b\n    input: {prompt: Why?}",
            "f:6: error: step b: input: missing field `responseSchema`",
        ),
        (
            "id: b\n    pipeline: exec git log --oneline | head 3",
            "f:6: warning: step b: exec ignores --oneline; to pass it on, use --shell\nf:6: warning: step b: head ignores \"3\"",
        ),
        (
            "id: b\n    run: x\n    when: $a.skipped == false",
            "f:7: warning: step b: approved, skipped and error are true or missing, and never equal false; put ! before the reference instead",
        ),
        (
            "id: b\n    run: x\n    stdin: $b.json",
            "f:7: error: step b: stdin refers to $b, which has not run by then",
        ),
        (
            "id: b\n    run: x\n    when: $c.approved",
            "f:7: error: step b: the condition refers to $c, which is no step",
        ),
        (
            "id: b\n    run: x\n    when: $a.json ==",
            "f:7: error: step b: bad condition: it ends too early",
        ),
        (
            "id: b\n    run: x\n    Approval: true",
            "f:7: error: step b: the key Approval must be written approval",
        ),
        (
            "id: b\n    run: x\n    retry: {tries: 2}",
            "f:7: warning: step b: unknown key retry.tries",
        ),
        (
            "id: b\n    run: echo ${max-rows}",
            "f:6: warning: step b: ${max-rows} is pasted into shell text; use \"$LOBSTER_ARG_MAX_ROWS\"",
        ),
        (
            "id: b\n    pipeline: openclaw.invoke --tool message",
            "f:6: error: step b: openclaw.invoke --tool: message is not supported, only llm-task",
        ),
        (
            "id: b\n    pipeline: llm.invoke --prompt 'a | b' | provenance.check --max-age ${max-rows}",
            "",
        ),
    ] {
        assert_eq!(
            diagnostics(&format!(
                "args: {{max-rows: }}\nsteps:\n  - id: a\n    run: x\n  - {second}\n"
            )),
            expected
        );
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let bomb: String =
        (1..10).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for excess in
        [format!("a0: &a0 x\n{bomb}"), format!("deep: {}{}\n", "[".repeat(40), "]".repeat(40))]
    {
        assert!(diagnostics(&format!("{excess}steps: [{{id: a, run: x}}]")).contains("error"));
    }
}

#[test]
fn an_argument_reaches_shell_text_also_through_a_step() {
    for (second, pastes) in [
        ("run: cat, stdin: $a.stdout", false),
        ("run: 'echo ${name}'", true),
        ("run: echo $a.stdout", true),
        ("pipeline: 'where x=${name}'", false),
        ("pipeline: 'exec ${name}'", true),
        ("for_each: $a.json, steps: [{id: c, run: echo $item.json}]", true),
        ("workflow: other.lobster", true),
        ("run: x, env: {PATH: '${name}'}", true),
    ] {
        let checked = check_text(
            Path::new("f"),
            Ok(format!("steps: [{{id: a, run: x}}, {{id: b, {second}}}]")),
        );
        assert_eq!(
            checked.sound().map(|workflow| workflow.pastes_any(&values().args)),
            Ok(pastes),
            "{second}"
        );
    }
}

#[test]
fn what_is_filled_in_is_not_read_again() {
    let filled = values().fill(
        "${name} $a.json.text $a.json.rows.0.name. [$a.nothing] $a.approved $b.stdout ${other} $",
    );
    assert_eq!(filled.as_deref(), Ok("$a.stdout ${name} a b. [] false $b.stdout ${other} $"));
    for (stdin, input) in [
        ("$a.json.rows", Some(r#"[{"name":"a b"}]"#)),
        ("$a.json.rows.0.name", Some("a b")),
        ("$a.json.gone", None),
    ] {
        assert_eq!(values().stdin(Some(&json!(stdin))), Ok(input.map(str::to_owned)));
    }
}

#[test]
fn conditions_compare_without_converting() {
    let holding = [
        "$a.json.n == 2.0",
        "$a.json.rows == $a.json.same",
        "$a.json.rows.0.name == 'a b'",
        "$a.json.n != two",
        "$a.json.none == null",
        "!$a.json.gone",
        "true || false && false",
    ];
    let failing = [
        "$a.json.n == '2'",
        "$a.json.text < 3",
        "$a.json.text >= 3",
        "$a.json.zero",
        "''",
        "$a.json.gone == null",
        "!$a.json.n == 2",
        "(true || false) && false",
    ];
    for text in holding.into_iter().chain(failing) {
        assert_eq!(
            Condition::parse(text).and_then(|condition| condition.holds(&values())),
            Ok(holding.contains(&text)),
            "{text}"
        );
    }
    for text in
        ["", "word", "${name} == 1", "1 = 1", "(1", "1 < 2 < 3", "'open", &"(".repeat(10_000)]
    {
        assert!(Condition::parse(text).is_err(), "{text}");
    }
}

/// An expression with the fewest parentheses that it needs, its truth, and how tightly it binds.
fn expression() -> impl Strategy<Value = (String, bool, u8)> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(|flag| (flag.to_string(), flag, 3)),
        (-3..4).prop_map(|n| (format!("$a.json.n > {n}"), 2 > n, 2))
    ];
    let within = |(text, _, binding): &(String, bool, u8), least| {
        if *binding < least { format!("({text})") } else { text.clone() }
    };
    leaf.prop_recursive(4, 16, 2, move |inner| {
        prop_oneof![
            inner.clone().prop_map(move |one| (format!("!{}", within(&one, 3)), !one.1, 3)),
            (inner.clone(), inner.clone()).prop_map(move |(one, other)| (
                format!("{}&&{}", within(&one, 1), within(&other, 1)),
                one.1 && other.1,
                1
            )),
            (inner.clone(), inner).prop_map(|(one, other)| (
                format!("{} || {}", one.0, other.0),
                one.1 || other.1,
                0
            )),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_condition_means_what_its_tree_means((text, truth, _) in expression()) {
        prop_assert_eq!(Condition::parse(&text).and_then(|condition| condition.holds(&values())), Ok(truth));
    }

    #[test]
    fn parentheses_change_no_verdict_on_any_text(text in r"(\$a\.json|\.n|[!<>=&| '1é.$]|true){0,10}") {
        let verdict = |text: &str| Condition::parse(text).ok().map(|condition| condition.holds(&values()));
        prop_assert_eq!(verdict(&text), verdict(&format!("({text})")));
    }
}

fn item(retrieved_at: &str, as_of: &str) -> Value {
    json!({ "sourceUrl": "https://example.org/a", "retrievedAt": retrieved_at, "asOf": as_of })
}

#[test]
fn an_item_is_as_old_as_its_earlier_time() {
    let now =
        "2027-01-02T12:00:00Z".parse::<jiff::Timestamp>().expect("it is a time").as_millisecond();
    for (item, cause) in [
        (item("2027-01-02T14:05:00+02:00", "2027-01-02"), None),
        (item("2027-01-02T00:00:00Z", "2027-01-02T11:00:00Z"), None),
        (item("2027-01-02T12:00:00Z", "2027-01-01"), Some("asOf is 12 h old, more than 12 h")),
        (
            item("2027-01-01T00:00:00Z", "2027-01-02"),
            Some("retrievedAt is 1 d old, more than 12 h"),
        ),
        (item("2027-01-02T12:05:01Z", "2027-01-02"), Some("retrievedAt lies in the future")),
        (
            item("2027-01-02T12:00:00", "2027-01-02"),
            Some("retrievedAt is no RFC 3339 time with an offset"),
        ),
        (json!("text"), Some("sourceUrl is missing")),
    ] {
        let apply = |on_stale| Rule { max_age: 12 * HOUR, on_stale }.apply(vec![item.clone()], now);
        assert_eq!(
            apply(OnStale::Mark)
                .map(|items| (items[0]["stale"].clone(), items[0]["staleReason"].clone())),
            Ok((json!(cause.is_some()), json!(cause)))
        );
        assert_eq!(
            (apply(OnStale::Reject).is_err(), apply(OnStale::Drop) == Ok(Vec::new())),
            (cause.is_some(), cause.is_some())
        );
    }
}

#[test]
fn a_reply_cites_only_what_it_was_given() {
    let input = json!([item("1", "2")]);
    for (reply, is_sound) in [
        (json!({ "points": [item("1", "2")] }), true),
        (json!([item("1", "2"), item("1", "3")]), false),
        (json!({ "text": "a" }), false),
    ] {
        assert_eq!(check_citations(&reply, &input).is_ok(), is_sound, "{reply}");
    }
}

#[test]
fn numbers_keep_every_digit_that_counts() {
    let stdout = r#"{"amount":12345678901234567.89,"id":123456789012345678901234,"n":1.5}"#;
    let mut values = Values::default();
    values.add(
        "a".to_owned(),
        StepResult { stdout: Some(stdout.replace("1.5", "1.50")), ..StepResult::default() },
    );
    assert_eq!(values.fill("$a.json $a.json.id"), Ok(format!("{stdout} 123456789012345678901234")));
    for (condition, holds) in [
        ("$a.json.id == 123456789012345678901234", true),
        ("$a.json.id == 123456789012345678901235", false),
        (
            "$a.json.id > 123456789012345678901233 && -2 < -1.5 && -1 < 0 && 0 < 0.01 && 9 < 10",
            true,
        ),
        ("$a.json.n == 15e-1 && $a.json.n != 15 && 0 == -0.0", true),
    ] {
        assert_eq!(Condition::parse(condition).unwrap().holds(&values), Ok(holds), "{condition}");
    }
    assert_eq!(
        super::references::json_of(stdout),
        Some(
            json!({ "amount": "12345678901234567.89", "id": "123456789012345678901234", "n": 1.5 })
        )
    );
}

#[test]
fn only_a_number_that_a_float_would_change_becomes_text() {
    let printed =
        StepResult::printed("[99999999999999.99, 0.10000000000000001, 1e400, -7]".to_owned());
    let items =
        Vec::from_iter(Results::new("a", printed).items().into_iter().map(super::Json::into_value));
    assert_eq!(json!(items), json!(["99999999999999.99", 0.1, "1e400", -7]));
}

#[test]
fn a_workflow_that_includes_itself_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let calling = |name: &str, other: &str| {
        std::fs::write(folder.path().join(name), format!("steps: [{{id: a, workflow: {other}}}]"))
            .unwrap();
        super::check_file(&folder.path().join(name)).sound().map(drop)
    };
    assert_eq!(calling("a.lobster", "b.lobster"), Ok(()), "an earlier step may make the file");
    assert!(calling("b.lobster", "./a.lobster").unwrap_err().contains("includes itself"));
    let chain = (0..20)
        .map(|number| calling(&format!("{number}.lobster"), &format!("{}.lobster", number - 1)));
    let faults = Vec::from_iter(chain.map(Result::err));
    assert_eq!(faults.iter().position(Option::is_some), Some(super::MAX_NESTING));
}

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const ROWS: &str = r#"[{"n":10,"who":"Ann","tags":["a","b"]},{"n":9,"who":"bo"},{"n":"9","who":"Ann","none":null}]"#;

fn values(text: &str) -> Values {
    Values::new([("text".to_owned(), json!(text))].into_iter().collect())
}

/// The step's output.
fn run(pipeline: &str, input: &str) -> Result<String, String> {
    let stages = Stages::parse(pipeline.to_owned())?;
    let (mut items, mut printed) = (stages.items(Json::parse(input)), String::new());
    for stage in &stages.list {
        match stage.order(&values("n\n"))? {
            Order::Reshape(reshape) => items = reshape.apply(items)?,
            Order::Print(print) => printed += &print(&std::mem::take(&mut items))?,
            _ => unreachable!("it is no pure stage"),
        }
    }
    Ok(stages.result(items, printed).stdout.unwrap_or_default())
}

fn command(pipeline: &str, text: &str) -> Vec<String> {
    let stages = Stages::parse(pipeline.to_owned()).unwrap();
    match (stages.list.len(), stages.list[0].order(&values(text))) {
        (1, Ok(Order::Exec(Exec { command: Command::Program(_, arguments), .. }))) => arguments,
        _ => unreachable!("it is one program"),
    }
}

#[test]
fn stages_reshape_items() {
    for (pipeline, expected) in [
        ("where n==9 | pick who", r#"[{"who":"bo"},{"who":"Ann"}]"#),
        ("where 'who > B' | map --unwrap who", "bo"),
        ("where none=null | where tags.length>1 | pick n,gone", r#"{"n":10}"#),
        ("head --n 2 | sort --key ${text} | head --n 1 | map --unwrap who", "bo"),
        ("sort --key tags | dedupe --key who | map --unwrap who", "Ann\nbo"),
        ("groupBy --key who | template {{key}}:{{count}}", "Ann:2\nbo:1"),
        ("head --n 1 | map --unwrap n | map a={{.}}", r#"{"value":10,"a":"10"}"#),
        ("pick who,gone | head --n 2 | table", "who  gone\n---  ----\nAnn      \nbo       \n"),
        ("head --n 0 | table", "(no results)\n"),
        ("map --unwrap gone | json", "[\n  null,\n  null,\n  null\n]\n"),
    ] {
        assert_eq!(run(pipeline, ROWS).as_deref(), Ok(expected), "{pipeline}");
    }
}

#[test]
fn templates_filter_values() {
    let item = r#"{"s": " a,b😀 ", "n": 2.345, "t": 86400000, "l": [1, null, "x"]}"#;
    for (inside, expected) in [
        ("s | trim | upper", "A,B😀"),
        ("s | trim | truncate 4", "a,b..."),
        (r#"s | trim | replace "," " | ""#, "a | b😀"),
        ("s | split | first | length", "2"),
        ("l | join -", "1--x"),
        ("gone | default none", "none"),
        ("n | round 1", "2.3"),
        ("t | date", "1970-01-02T00:00:00.000Z"),
        ("t | date DD.MM.YYYY", "02.01.1970"),
    ] {
        assert_eq!(
            run(&format!("template '{{{{ {inside} }}}}'"), item).as_deref(),
            Ok(expected),
            "{inside}"
        );
    }
    assert!(run("template '{{s | shout}}'", item).unwrap_err().contains("no template filter"));
}

#[test]
fn a_stage_cannot_grow_without_bound() {
    let doubling = format!("template '{{{{. {}}}}}'", "| replace x xxxxxxxx ".repeat(20));
    assert!(run(&doubling, r#""x""#).unwrap_err().contains("more than"));
}

#[test]
fn quotes_are_read_as_lobster_reads_them() {
    let words = command(r#"exec x 'it\'s' "a\"b\n\$" c\d #e '' f"g h"i ${text}"#, " j  k\n");
    assert_eq!(words, ["it's", r#"a"b\n$"#, r"c\d", "#e", "", "fg hi", "j", "k"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_inserted_between_quotes_stays_one_word(text in r#"(--shell|\$\{text\}|[ |'"\\a\n]){0,12}"#) {
        prop_assert_eq!(command(r#"exec x "${text}" '${text}'"#, &text), [text.clone(), text]);
    }

    #[test]
    fn sorting_keeps_every_item_whatever_the_keys(keys in prop::collection::vec(r#"null|1?[0-9]|"1?[0-9]""#, 2..60)) {
        let sorted = run("map --wrap k | sort --key k", &format!("[{}]", keys.join(","))).unwrap();
        let counted = |key: &String| sorted.matches(&format!(r#"{{"k":{key}}}"#)).count();
        prop_assert!(keys.iter().all(|key| counted(key) == keys.iter().filter(|it| *it == key).count()));
    }
}

//! What a session's latest job left: a coding agent's changes, or a script's output.

use headway_model::outside::{Diff, MAX_DIFF_BYTES, Output};
use headway_model::wire::methods::{GetDiff, GetOutput};
use leptos::prelude::*;

use super::ReadFailure;
use super::card::LiveCard;
use crate::live::Query;

/// The browser lays out only the parts of a diff that are in view.
const LINES_IN_A_PART: usize = 200;

/// A longer one starts closed, or it would push the reply out of sight.
const SHORT_DIFF_LINES: usize = 24;

#[component]
pub fn Results(live: LiveCard) -> AnyView {
    let wanted = Memo::new(move |_| {
        let row = live.row.get()?;
        let key = (row.address.key().to_owned(), row.address.agent_param());
        // A new job drops the results of the last.
        Some((key, row.changes.is_some(), row.results_revision?, row.run?.id))
    });
    let diff = Query::new(None, move || {
        wanted.get().filter(|it| it.1).map(|((key, agent_id), ..)| GetDiff { key, agent_id })
    });
    let output = Query::new(None, move || {
        wanted.get().filter(|it| !it.1).map(|((key, agent_id), ..)| GetOutput { key, agent_id })
    });
    view! {
        <ReadFailure title="The changes cannot be shown" query=diff />
        <ReadFailure title="The output cannot be shown" query=output />
        {move || diff.value.get().filter(|diff| diff.changes.files > 0).map(changes)}
        {move || output.value.get().map(streams)}
    }
    .into_any()
}

fn changes(Diff { changes, diff, is_cut }: Diff) -> AnyView {
    let is_short = diff.lines().nth(SHORT_DIFF_LINES).is_none();
    let cut = is_cut.then(|| {
        view! { <p class="hint">{format!("Only the first {} KiB are shown.", MAX_DIFF_BYTES >> 10)}</p> }
    });
    view! {
        <section class="result" aria-label="Changes">
            <details open=is_short>
                <summary>
                    <h2>"Changes "<span class="hint">{changes.to_string()}</span></h2>
                </summary>
                <DiffText text=diff />
                {cut}
            </details>
        </section>
    }
    .into_any()
}

fn streams(Output { stdout, stderr }: Output) -> AnyView {
    let stream = |(title, text): (&'static str, String)| {
        (!text.is_empty()).then(|| {
            view! {
                <section class="result" aria-label=title>
                    <h2>{title}</h2>
                    <pre class="output" tabindex="0">
                        <span>{text}</span>
                    </pre>
                </section>
            }
        })
    };
    [("Error output", stderr), ("Output", stdout)].map(stream).into_any()
}

/// Lines of one kind share an element, since a diff can have thousands.
#[component]
pub fn DiffText(text: String) -> AnyView {
    // Before a file's first hunk, `---` and `+++` name the file.
    let mut is_in_heading =
        text.starts_with("Index: ") || (text.starts_with("--- ") && text.contains("\n@@"));
    let mut kind = |line: &str| {
        is_in_heading =
            line.starts_with("diff --git ") || (is_in_heading && !line.starts_with("@@"));
        match line.as_bytes() {
            _ if is_in_heading || line.starts_with("@@") => "heading",
            [b'+', ..] => "added",
            [b'-', ..] => "removed",
            _ => "kept",
        }
    };
    let lines: Vec<_> = text.split_inclusive('\n').map(|line| (kind(line), line)).collect();
    let span = |run: &[(&'static str, &str)]| {
        view! { <span class=run[0].0>{run.iter().map(|(_, line)| *line).collect::<String>()}</span> }
    };
    let part = |lines: &[_]| {
        let runs: Vec<_> = lines.chunk_by(|one: &(_, _), next| one.0 == next.0).map(span).collect();
        view! { <span class="diff-part">{runs}</span> }
    };
    let runs: Vec<_> = lines.chunks(LINES_IN_A_PART).map(part).collect();
    view! {
        <pre class="diff" tabindex="0">
            {runs}
        </pre>
    }
    .into_any()
}

//! The form of a pipeline's input.

use headway_model::chat::Prompt;
use headway_model::chat::form::{Field, FieldKind, Form};
use headway_model::wire::methods::AnswerQuestion;
use leptos::prelude::*;

use super::{Answering, skip};
use crate::live::browser::storage::draft;

pub(super) fn fields(prompt: &Prompt, form: &Form, answering: Answering) -> AnyView {
    let (form, fault) = (form.clone(), RwSignal::new(None::<String>));
    let entries = (0..)
        .zip(&form.fields)
        .map(|(number, field)| draft(&format!("{}:{number}", prompt.id), field.text.clone()));
    let entries = Vec::from_iter(entries);
    let controls = Vec::from_iter(
        form.fields.iter().zip(&entries).map(|(field, entry)| control(field, *entry)),
    );
    let submit = move |submit: leptos::ev::SubmitEvent| {
        submit.prevent_default();
        match form.response(&Vec::from_iter(entries.iter().map(Get::get))) {
            Ok(response) => {
                let answer = AnswerQuestion {
                    id: answering.id.get_value(),
                    answer: Some(response.to_string()),
                };
                answering.send_then(answer, move |outcome| {
                    fault.try_set(outcome.err().map(|error| error.message));
                    Ok(())
                });
            }
            Err(why) => fault.set(Some(why)),
        }
    };
    view! {
        <form class="request-form" on:submit=submit>
            {controls}
            {move || {
                fault
                    .get()
                    .map(|why| {
                        view! {
                            <p class="request-fault" role="alert">
                                {why}
                            </p>
                        }
                    })
            }}
            <div class="actions">
                {skip(prompt, answering)}
                <button
                    class="button primary"
                    type="submit"
                    aria-disabled=move || answering.is_off().then_some("true")
                >
                    "Answer"
                </button>
            </div>
        </form>
    }
    .into_any()
}

fn control(field: &Field, text: RwSignal<String>) -> AnyView {
    let is_required = field.is_required;
    let put = move |event: web_sys::Event| text.set(event_target_value(&event));
    let control = match field.kind {
        FieldKind::Choice => {
            let labels = std::iter::once(String::new()).chain(field.choices.iter().map(|(label, _)| label.clone()));
            let option = |label: String| {
                let own = label.clone();
                view! {
                    <option value=label.clone() prop:selected=move || *text.read() == own>
                        {label.clone()}
                    </option>
                }
            };
            view! {
                <select required=is_required on:change=put>
                    {labels.map(option).collect_view()}
                </select>
            }.into_any()
        }
        FieldKind::Number => view! { <input type="number" step="any" required=is_required prop:value=text on:input=put /> }.into_any(),
        FieldKind::Text | FieldKind::Json => {
            let hint = (field.kind == FieldKind::Json).then_some("JSON");
            view! {
                <textarea
                    rows="1"
                    dir="auto"
                    placeholder=hint
                    required=is_required
                    prop:value=text
                    on:input=put
                ></textarea>
            }.into_any()
        }
    };
    view! {
        <label class="field">
            <span>
                <bdi>{field.label.clone()}</bdi>
                {(!is_required).then(|| view! { <span class="hint">" (optional)"</span> })}
            </span>
            {control}
            {field
                .hint
                .clone()
                .map(|hint| {
                    view! {
                        <span class="hint" dir="auto">
                            {hint}
                        </span>
                    }
                })}
        </label>
    }
    .into_any()
}

//! The controls that narrow the overview.

use headway_model::viewer::filter::Filter;
use headway_model::viewer::order::Group;
use leptos::prelude::*;

use crate::components::{Icon, icon};
use crate::live::browser::focus;
use crate::live::{Connection, Row, Search};
use crate::pages::frame::watch_projects;

/// `matching` passes all of them but the state.
#[component]
pub fn Filters(matching: Memo<Vec<(Group, Row)>>) -> AnyView {
    let (search, viewer) = (expect_context::<Search>(), expect_context::<Connection>().viewer);
    let (filter, projects) = (search.filter, watch_projects());
    let state = move |group: Option<Group>| {
        let wanted = Memo::new(move |_| Filter { group, ..filter.get() });
        let count = Memo::new(move |_| {
            matching.read().iter().filter(|it| wanted.read().shows(it.0)).count()
        });
        let is_current = move || filter.read().group == group;
        view! {
            <Show when=move || { count.get() > 0 || is_current() || group.is_none() }>
                <a
                    href=move || wanted.read().href()
                    aria-current=move || is_current().then_some("true")
                >
                    {group.map_or("All", Group::label)}
                    " "
                    <span class="count">{count}</span>
                </a>
            </Show>
        }
    };
    let groups = Group::ALL.into_iter().filter(|group| *group != Group::Earlier).map(Some);
    let projects = Memo::new(move |_| projects.get().into_keys().collect());
    let agents = Memo::new(move |_| viewer.get().agents);
    view! {
        <nav class="filters" aria-label="State">
            {[None].into_iter().chain(groups).map(state).collect_view()}
        </nav>
        <Choice
            label="Project"
            all="All projects"
            names=projects
            field=|filter| &mut filter.project
        />
        <Choice label="Agent" all="All agents" names=agents field=|filter| &mut filter.agent />
        <label class="search">
            {icon(Icon::Search)}
            <input
                type="search"
                aria-label="Search sessions"
                placeholder="Search"
                maxlength="120"
                on:keydown=|key| {
                    _ = matches!(&*key.key(), "Enter" | "ArrowDown").then(|| leave_search(&key));
                }
                value=filter.get_untracked().search
                prop:value=move || filter.get().search
                on:input=move |input| {
                    search.change(|filter| filter.search = event_target_value(&input))
                }
            /> <kbd aria-hidden="true">"/"</kbd>
        </label>
    }
    .into_any()
}

/// For the first row that it found.
fn leave_search(key: &web_sys::KeyboardEvent) {
    if !key.is_composing() {
        key.prevent_default();
        focus("#main .line");
    }
}

/// Shown only where there is something to choose.
#[component]
fn Choice(
    label: &'static str,
    all: &'static str,
    names: Memo<Vec<String>>,
    field: fn(&mut Filter) -> &mut String,
) -> AnyView {
    let search = expect_context::<Search>();
    let chosen = Memo::new(move |_| field(&mut search.filter.get()).clone());
    let options = move || {
        let (mut names, chosen) = (names.get(), chosen.get());
        names.extend(Some(chosen.clone()).filter(|it| !it.is_empty() && !names.contains(it)));
        let option = |name: String| {
            let (is_chosen, words) =
                (name == chosen, if name.is_empty() { all.to_owned() } else { name.clone() });
            view! {
                <option value=name selected=is_chosen prop:selected=is_chosen>
                    {words}
                </option>
            }
        };
        [String::new()].into_iter().chain(names).map(option).collect_view()
    };
    view! {
        <Show when=move || { names.read().len() > 1 || !chosen.read().is_empty() }>
            <select
                aria-label=label
                on:change=move |change| {
                    search.change(|filter| *field(filter) = event_target_value(&change))
                }
            >
                {options}
            </select>
        </Show>
    }
    .into_any()
}

//! The projects, each with how many of its sessions want attention.

use std::collections::BTreeMap;

use headway_model::session::ProgressState;
use headway_model::viewer::filter::Filter;
use headway_model::viewer::order::Group;
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use crate::components::{Icon, icon, state_icon, state_name};
use crate::live::{Navigation, Search, Sessions};

const COUNTED: [(Group, ProgressState); 3] = [
    (Group::NeedsYou, ProgressState::NeedsYou),
    (Group::Failed, ProgressState::Failed),
    (Group::Working, ProgressState::Working),
];

/// Those with a session that is not archived, and their counts in the order of `COUNTED`.
pub fn watch_projects() -> Memo<BTreeMap<String, [usize; 3]>> {
    let ordered = expect_context::<Sessions>().ordered;
    Memo::new(move |_| {
        let mut projects = BTreeMap::<_, [usize; 3]>::new();
        for (group, row) in ordered.read().iter().filter(|(group, _)| *group != Group::Archived) {
            let Some(name) = row.read_untracked().identity.project.clone() else { continue };
            let counts = projects.entry(name).or_default().iter_mut().zip(COUNTED);
            counts.for_each(|(count, (counted, _))| *count += usize::from(counted == *group));
        }
        projects
    })
}

#[component]
pub fn Projects() -> AnyView {
    let (projects, filter) = (watch_projects(), expect_context::<Search>().filter);
    let route = expect_context::<Navigation>().route;
    let item = move |project: String| {
        let (name, href) =
            (StoredValue::new(project.clone()), Filter { project, ..Filter::default() }.href());
        let is_current =
            move || route.get() == Route::Overview && filter.read().project == *name.read_value();
        let counts = Memo::new(move |_| {
            projects.read().get(&*name.read_value()).copied().unwrap_or_default()
        });
        let tallies = move || {
            counts
                .get()
                .into_iter()
                .zip(COUNTED)
                .filter(|(count, _)| *count > 0)
                .map(tally)
                .collect_view()
        };
        view! {
            <li>
                <a href=href aria-current=move || is_current().then_some("true")>
                    {icon(Icon::Folder)}
                    <bdi class="sidebar-name">{name.get_value()}</bdi>
                    {tallies}
                </a>
            </li>
        }
    };
    view! {
        <Show when=move || !projects.read().is_empty()>
            <nav class="side-list" aria-label="Projects">
                <p class="side-heading" aria-hidden="true">
                    "Projects"
                </p>
                <ul>
                    <For each=move || projects.get().into_keys() key=String::clone children=item />
                </ul>
            </nav>
        </Show>
    }
    .into_any()
}

fn tally((count, (_, state)): (usize, (Group, ProgressState))) -> AnyView {
    view! {
        <span
            class="tally"
            data-state=state_name(state)
            role="img"
            aria-label=format!("{}: {count}", state.label())
        >
            {icon(state_icon(state))}
            {count}
        </span>
    }
    .into_any()
}

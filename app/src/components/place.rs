//! Who does a session's work, and where.

use headway_model::session::{SessionRow, Source};
use leptos::prelude::*;

use super::{Icon, icon};

#[component]
pub fn Place(#[prop(into)] row: Signal<Option<SessionRow>>) -> AnyView {
    let words = Memo::new(move |_| {
        let row = row.read();
        let SessionRow { identity, display_name, source, .. } = row.as_ref()?;
        let kind = match source {
            Source::Pipeline => Some("Pipeline".to_owned()),
            _ => identity
                .client_name
                .clone()
                .or(identity.project.as_ref().map(|_| "Script".to_owned())),
        };
        // A name that was made of these says them already.
        let is_new = identity.plain_name().as_ref() != Some(display_name);
        let [kind, project] = [kind, identity.project.clone()].map(|it| it.filter(|_| is_new));
        let parts = [kind, project, identity.branch.clone()];
        parts.iter().any(Option::is_some).then(|| (parts, identity.host.clone()))
    });
    let place = |([kind, project, branch], host): ([Option<String>; 3], Option<String>)| {
        view! {
            <span class="place" title=host.map(|host| format!("On {host}"))>
                {kind
                    .map(|kind| {
                        view! {
                            <span class="tag">{kind}</span>
                            " "
                        }
                    })}
                {project
                    .map(|project| {
                        view! {
                            <bdi class="project">{project}</bdi>
                            " "
                        }
                    })}
                {branch
                    .map(|branch| {
                        view! {
                            <span class="branch">{icon(Icon::Branch)}<bdi>{branch}</bdi></span>
                        }
                    })}
            </span>
        }
    };
    (move || words.get().map(place)).into_any()
}

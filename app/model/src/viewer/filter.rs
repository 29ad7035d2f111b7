//! What narrows the overview. All of it is in the page's address.

use super::order::Group;
use super::route::{query_of, value_in};
use crate::session::SessionRow;

/// An empty text lets everything through.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub search: String,
    pub project: String,
    pub agent: String,
    pub group: Option<Group>,
}

impl Filter {
    pub fn parse(query: &str) -> Self {
        let [search, project, agent, state] = FIELDS.map(|name| value_in(query, name));
        let group = Group::ALL.into_iter().find(|group| group.name() == state);
        Self { search, project, agent, group }
    }

    pub fn query(&self) -> String {
        let state = self.group.map(Group::name).unwrap_or_default();
        query_of(FIELDS.into_iter().zip([&*self.search, &self.project, &self.agent, &state]))
    }

    pub fn href(&self) -> String {
        format!("/?{}", self.query()).trim_end_matches('?').to_owned()
    }

    pub fn words(&self) -> Option<&str> {
        Some(self.search.trim()).filter(|words| !words.is_empty())
    }

    /// By project and agent. Only the gateway can search, since a row sums its card up.
    pub fn covers(&self, row: &SessionRow) -> bool {
        (self.agent.is_empty() || row.address.agent_id() == self.agent)
            && (self.project.is_empty() || row.identity.project.as_ref() == Some(&self.project))
    }

    /// What is archived shows only when it is asked or searched for.
    pub fn shows(&self, group: Group) -> bool {
        match self.group {
            Some(Group::Recent) => matches!(group, Group::Recent | Group::Earlier),
            Some(wanted) => group == wanted,
            None => group != Group::Archived || self.words().is_some(),
        }
    }
}

const FIELDS: [&str; 4] = ["q", "project", "agent", "state"];

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_address_leads_back_to_its_filter(search in "[a é&=+%#?]{0,8}", project in "[b/&]{0,3}", place in 0..7_usize) {
            let filter = Filter { search, project, agent: String::new(), group: Group::ALL.get(place).copied() };
            prop_assert_eq!(Filter::parse(&filter.query()), filter);
        }
    }
}

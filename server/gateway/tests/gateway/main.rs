//! The services and the store through the real gateway. They run on SQLite, or on the PostgreSQL
//! that `HEADWAY_TEST_DATABASE_URL` names; `scripts/test` does both.
#![allow(clippy::unwrap_used)]

mod access;
mod agent;
mod alerts;
mod cards;
mod contract;
mod damage;
mod dashboards;
mod flows;
mod jobs;
mod layers;
mod metrics;
mod orders;
mod pipelines;
mod released_paths;
mod runs;
mod schedules;
mod search;
mod sessions;
mod several_gateways;
mod sizes;
mod socket;
mod store;
mod support;

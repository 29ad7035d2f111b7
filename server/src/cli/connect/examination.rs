//! For `headway doctor`: whether each client is connected, up to date and heard from.

use anyhow::Result;
use headway_companion::clients::setup::CONTROL_FLAG;
use headway_companion::clients::{CLIENTS, Client};
use headway_companion::service::last_heard;
use headway_gateway::ops::doctor::Check;
use headway_model::Millis;
use headway_model::time::duration_words;

use super::entries::{Choices, Entries};
use crate::cli::remote::Remote;

pub fn checks(remote: &Remote) -> Vec<Check> {
    let check = |client: &'static Client| {
        let name = format!("client {}", client.name);
        examine(client, &name, remote).unwrap_or_else(|error| {
            Check::warn(&name, format!("{error:#}"), "Correct the file, and connect again.")
        })
    };
    CLIENTS.map(check).into()
}

fn examine(client: &'static Client, name: &str, remote: &Remote) -> Result<Check> {
    let entries = |choices| Entries::new(client, choices, remote);
    let (plain, connect) =
        (entries(Choices::default())?, format!("headway connect {}", client.name));
    let removal = plain.edit(false)?;
    if !removal.changes.contains(&true) {
        return Ok(match plain.is_client_installed() {
            true => Check::warn(name, "not connected", &format!("Run `{connect}`.")),
            false => Check::ok(name, "not installed"),
        });
    }
    let holds = |flag| removal.files.iter().any(|file| file.loses(flag));
    let choices = Choices {
        sends_text: holds("--text"),
        has_self_check: holds("--self-check"),
        takes_orders: holds(CONTROL_FLAG),
    };
    let heard = last_heard(&remote.state_dir()?, client).map(|at| {
        let age = at.elapsed().unwrap_or_default().as_millis();
        format!("heard from {} ago", duration_words(Millis::try_from(age).unwrap_or(0)))
    });
    let heard_words = heard.as_deref().unwrap_or("never heard from");
    if entries(choices)?.edit(true)?.changes.contains(&true) {
        let self_check = if choices.has_self_check { " --self-check" } else { "" };
        let text = match choices.sends_text {
            true => "",
            false => " That also sends prompts and replies, unless you add --no-text.",
        };
        let control = match choices.takes_orders {
            true => "",
            false => " It lets an admin answer from afar, unless you add --watch-only.",
        };
        let fix = format!("Update it with `{connect}{self_check}`.{text}{control}");
        return Ok(Check::warn(name, format!("connected, not up to date, {heard_words}"), &fix));
    }
    let text = if choices.sends_text { "" } else { " without text" };
    let control = if choices.takes_orders { "" } else { ", watch only" };
    let detail = format!("connected{text}{control}, up to date, {heard_words}");
    Ok(match heard {
        Some(_) => Check::ok(name, detail),
        None => Check::warn(name, detail, &format!("Restart {}, and send a prompt.", client.title)),
    })
}

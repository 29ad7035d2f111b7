//! `progress_card`.

use headway_model::card::Content;
use headway_model::card::tool::{self, Arguments, Receipt};
use headway_model::chat::policy::Conduct;
use headway_model::session::Writer;
use headway_model::wire::Error;

use super::{Definition, Output};
use crate::sessions::TurnWriter;

pub fn definition() -> Definition {
    Definition { description: tool::DESCRIPTION, schema: tool::input_schema() }
}

pub async fn write(
    writer: &TurnWriter,
    conduct: &mut Conduct,
    Arguments { markdown, plan }: Arguments,
) -> Result<Output, Error> {
    let content = Content::new(markdown, plan)?;
    let write = writer.edit(|session, now| {
        session.write_card(content, Writer::Plain, now);
        Receipt::of(session.card())
    });
    let receipt = write.await?;
    conduct.left_steps_open = receipt.steps.is_some_and(|count| count.completed < count.total);
    Ok(Output { texts: receipt.texts().into(), details: Some(receipt.details()) })
}

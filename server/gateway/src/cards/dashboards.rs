//! Reading and changing dashboards.

use headway_model::board::{Board, Pin};
use headway_model::wire::Error;
use headway_model::wire::events::BoardChanged;
use headway_model::wire::methods::{GetBoard, PutWidget, RemoveWidget};
use headway_store::{CheckedAddress, Tx, TxResult};
use uuid::Uuid;

use crate::Gateway;
use crate::access::Caller;
use crate::sessions::{self, Edit, IfMissing, SessionEvents};

#[derive(Clone)]
pub enum Change {
    Pin(Pin),
    Unpin(String),
}

pub async fn get(gateway: &Gateway, caller: &Caller, params: GetBoard) -> Result<Board, Error> {
    read(gateway, &caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?)
        .await
}

pub async fn put_widget(
    gateway: &Gateway,
    caller: &Caller,
    params: PutWidget,
) -> Result<Board, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let follows =
        params.content.props.or(params.props).map(|props| props.address(&address)).transpose()?;
    if let Some(followed) = &follows {
        gateway.store.check_address(followed.clone(), caller.sessions()).await?;
    }
    write(
        gateway,
        address,
        Change::Pin(Pin { name: params.name, title: params.title, size: params.size, follows }),
    )
    .await
}

pub async fn remove_widget(
    gateway: &Gateway,
    caller: &Caller,
    params: RemoveWidget,
) -> Result<Board, Error> {
    write(
        gateway,
        caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?,
        Change::Unpin(params.name),
    )
    .await
}

pub async fn read(gateway: &Gateway, address: &CheckedAddress) -> Result<Board, Error> {
    match gateway.store.session(address).await? {
        Some(session) => gateway.store.board(&session).await,
        None => Ok(Board::empty(address)),
    }
}

pub async fn apply(session: &Edit, tx: &mut Tx, change: Change) -> TxResult<Board> {
    let mut board = tx.board(session).await?;
    let widget = match change {
        Change::Pin(pin) => {
            board.pin(pin.clone(), Uuid::new_v4().to_string()).map(|()| pin.name)?
        }
        Change::Unpin(name) => board.unpin(&name).map(|()| name)?,
    };
    tx.save_board(session, &board);
    SessionEvents::new(&session.gateway, tx, session).event(BoardChanged {
        session_key: board.session_key.clone(),
        revision: board.revision,
        widget,
    });
    Ok(board)
}

async fn write(gateway: &Gateway, address: CheckedAddress, change: Change) -> Result<Board, Error> {
    sessions::edit(gateway, address, IfMissing::Refuse, async move |session, tx| {
        apply(session, tx, change).await
    })
    .await
}

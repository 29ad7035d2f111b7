//! Reading and changing dashboards.

use headway_model::address::Address;
use headway_model::board::{Board, Pin};
use headway_model::session::Session;
use headway_model::wire::Error;
use headway_model::wire::events::BoardChanged;
use headway_model::wire::methods::{GetBoard, PutWidget, RemoveWidget};
use headway_store::{Tx, TxResult};
use uuid::Uuid;

use crate::Gateway;
use crate::access::Caller;
use crate::sessions::{Edit, SessionEvents};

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
        caller.check_participation(gateway, followed).await?;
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

pub async fn read(gateway: &Gateway, address: &Address) -> Result<Board, Error> {
    match gateway.store.session(address).await? {
        Some(session) => gateway.store.board(&session).await,
        None => Ok(Board::empty(address)),
    }
}

pub async fn apply(
    gateway: &Gateway,
    tx: &mut Tx,
    session: &Session,
    change: Change,
) -> TxResult<Board> {
    let mut board = tx.board(session).await?;
    let widget = match change {
        Change::Pin(pin) => {
            board.pin(pin.clone(), Uuid::new_v4().to_string()).map(|()| pin.name)?
        }
        Change::Unpin(name) => board.unpin(&name).map(|()| name)?,
    };
    tx.save_board(session, &board);
    SessionEvents::new(gateway, tx, session).event(BoardChanged {
        session_key: board.session_key.clone(),
        revision: board.revision,
        widget,
    });
    Ok(board)
}

async fn write(gateway: &Gateway, address: Address, change: Change) -> Result<Board, Error> {
    gateway
        .write(move |gateway, tx| {
            Box::pin(async move {
                let session = Edit::existing(&gateway, tx, &address).await?;
                apply(&gateway, tx, &session, change).await
            })
        })
        .await
}

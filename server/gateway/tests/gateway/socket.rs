use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_bad_first_message_closes_with_its_code() {
    let (gateway, _) = start().await;
    let connect = |change: fn(&mut serde_json::Value)| {
        let mut params = connect_params(json!({ "password": OWNER_TOKEN }));
        change(&mut params);
        json!({ "type": "req", "id": "1", "method": "connect", "params": params }).to_string()
    };
    for (message, error, close) in [
        ("hello".to_owned(), json!(null), 1000),
        ("x".repeat(1 << 20), json!(null), 1009),
        ("[1]".to_owned(), json!(null), 1008),
        (connect(|params| params["userAgent"] = json!("x".repeat(65_536))), json!(null), 1009),
        (
            connect(|params| drop(params.as_object_mut().unwrap().remove("auth"))),
            json!("NOT_PAIRED"),
            1008,
        ),
        (connect(|params| params["role"] = json!("king")), json!("INVALID_REQUEST"), 1008),
        (
            connect(|params| params["client"]["mode"] = json!("operator")),
            json!("INVALID_REQUEST"),
            1008,
        ),
        (connect(|params| params["surprise"] = json!(1)), json!("INVALID_REQUEST"), 1008),
    ] {
        let mut peer = Peer::open(&gateway.url, &[]).await;
        peer.send_text(message).await;
        assert_eq!(peer.close_code().await, close);
        assert_eq!(json!(peer.events)[0]["error"]["code"], error);
    }
}

#[tokio::test]
async fn bad_frames_leave_the_socket_open() {
    let (_gateway, mut owner) = start().await;
    owner.send_text("not JSON, so no reply").await;
    let nested = format!(
        r#"{{"type":"req","id":"deep","method":"health","params":{{"a":{}{}}}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    for (frame, id) in [
        (r#"{"type":"req","id":"7","method":"health","extra":1}"#, "7"),
        (r#"{"type":"req","id":7,"method":"health"}"#, "invalid"),
        (r#"{"type":"req","id":"again","method":"connect"}"#, "again"),
        (&nested, "deep"),
    ] {
        owner.send_text(frame).await;
        let response = owner.response().await;
        assert_eq!(
            json!([response["id"], response["error"]["code"]]),
            json!([id, "INVALID_REQUEST"])
        );
    }
}

#[tokio::test]
async fn a_message_over_the_advertised_size_closes_with_1009() {
    let (_gateway, mut owner) = start().await;
    owner.send_text("x".repeat(26_214_401)).await;
    assert_eq!(owner.close_code().await, 1009);
}

#[tokio::test]
async fn pipelined_writes_keep_their_order_and_each_is_announced_before_its_answer() {
    let (_gateway, mut owner) = start().await;
    for number in 1..=300 {
        owner.send("progressCard.put", note(&number.to_string())).await;
    }
    for _ in 1..=300 {
        let card = owner.response().await["payload"]["card"].clone();
        assert_eq!(card["markdown"], card["revision"].to_string());
        assert!(owner.events.iter().any(|event| event["payload"]["revision"] == card["revision"]));
    }
    let expected = json!((1..=300).collect::<Vec<_>>());
    assert_eq!(each(&json!(owner.events), "seq"), expected);
    assert_eq!(each(&owner.heard("progressCard.changed").await, "revision"), expected);
}

#[tokio::test]
async fn a_stopping_gateway_says_so() {
    let (gateway, mut owner) = start().await;
    let (_, close) = tokio::join!(gateway.restart(), owner.close_code());
    assert_eq!((close, &owner.events[0]["event"]), (1012, &json!("shutdown")));
}

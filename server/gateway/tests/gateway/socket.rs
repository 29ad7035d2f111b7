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

#[tokio::test]
async fn a_write_never_overtakes_one_that_had_to_read_first() {
    let (gateway, mut owner) = start().await;
    let folder = tempfile::TempDir::new().unwrap();
    let file = folder.path().join("a.lobster");
    std::fs::write(&file, r#"{"steps":[{"id":"a","approval":true}]}"#).unwrap();
    for index in 0..20 {
        let key = format!("agent:main:uncached-{index}");
        let report = json!({ "sessionKey": key, "origin": { "source": "cli" } });
        match index % 2 {
            0 => owner.send("progressCard.report", report.clone()).await,
            _ => owner.send("pipelines.run", json!({ "file": file, "sessionKey": key })).await,
        }
        owner.send("progressCard.report", with(report, json!({ "markdown": "last" }))).await;
        assert_eq!([&owner.response().await["ok"], &owner.response().await["ok"]], [true, true]);
        let card = gateway.owner().await.ok("progressCard.get", json!({ "sessionKey": key })).await;
        assert_eq!(card["card"]["markdown"], "last", "{key}");
    }
}

#[tokio::test]
async fn writes_sent_just_before_a_close_are_carried_out() {
    let (gateway, mut owner) = start().await;
    let mut hasty = gateway.owner().await;
    for index in 0..200 {
        hasty.send("sessions.create", json!({ "key": format!("agent:main:{index}") })).await;
    }
    hasty.close().await;
    let count =
        async |owner: &mut Peer| owner.ok("sessions.list", json!({})).await["totalCount"].take();
    eventually(async || (count(&mut owner).await == 201).then_some(())).await;
}

//! A notification through the real curl.

use crate::support::{WATCHDOG, World, part};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
};

const NASTY: &str = r#"Use <b>"A"</b> & <!channel> \n $(touch pwned)?"#;

#[test]
fn a_webhook_gets_one_post_of_json_through_the_real_curl() {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    world.configure(&format!("notify.webhook = 'http://{}/a[1]'", listener.local_addr().unwrap()));
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> =
            (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let body = serde_json::Deserializer::from_reader(&mut stream).into_iter::<Value>().next();
        stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
        sender.send((head, body.unwrap().unwrap()))
    });
    world.plan(&[part("a", json!({})), json!({"do": "ask", "question": NASTY, "blocks": ["a"]})]);
    let goal = world.run().expect(3).last();

    let (head, body) = requests.recv_timeout(WATCHDOG).expect("nothing came");
    assert_eq!(head[0], "POST /a[1] HTTP/1.1");
    assert!(head.contains(&"X-Message: {{.message}}".to_owned()), "{head:?}");
    assert_eq!((&body["goal"], &body["message"]), (&goal["id"], &json!(NASTY)));
}

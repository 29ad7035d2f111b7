//! What real clients and real tools gave, read again.
#![allow(clippy::unwrap_used)]

mod clients;
mod output;

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

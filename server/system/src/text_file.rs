//! Text files as people save them.

use std::io::Read;

use anyhow::{Result, ensure};

const MAX_BYTES: usize = 1 << 20;

/// The text without its byte order mark, and with LF line ends.
pub fn read(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BYTES, "the file exceeds {MAX_BYTES} bytes");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed && !text.contains('\0'), "the file is not UTF-8 text");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

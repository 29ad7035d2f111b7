//! The lines that a client adds to its transcript.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use headway_model::wire::json;
use serde::{Deserialize, Serialize};

use crate::clients::Sign;

/// A longer line is a tool's result.
const MAX_LINE_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Transcript {
    pub path: PathBuf,
    offset: u64,
    /// `None` until the file exists.
    inode: Option<u64>,
}

impl Transcript {
    /// What it holds already is history.
    pub fn from_its_end(path: PathBuf) -> Self {
        let facts = path.metadata().ok();
        let offset = facts.as_ref().map_or(0, |facts| facts.len());
        Self { path, offset, inode: facts.map(|facts| facts.ino()) }
    }

    /// The new lines that hold one of `words`. One that is still being written waits.
    pub fn read(&mut self, words: &[&str]) -> io::Result<Vec<Sign>> {
        let facts = self.path.metadata()?;
        if self.inode.replace(facts.ino()).is_some_and(|it| it != facts.ino())
            || facts.len() < self.offset
        {
            self.offset = facts.len();
            return Ok(vec![Sign::TranscriptRewritten]);
        }
        if facts.len() == self.offset || !facts.is_file() {
            return Ok(Vec::new());
        }
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut signs, mut line) = (Vec::new(), Vec::new());
        loop {
            line.clear();
            let length = file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if length < MAX_LINE_BYTES && !line.ends_with(b"\n") {
                return Ok(signs);
            }
            // The pieces of a line that is too long are no JSON.
            self.offset += length;
            let text = String::from_utf8_lossy(&line);
            if words.iter().any(|word| text.contains(word)) {
                signs.extend(json::parse(&text).map(Sign::Transcript));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_whole_new_lines_are_read() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        writeln!(file, r#"{{"end": 0}}"#).unwrap();
        let mut transcript = Transcript::from_its_end(file.path().to_owned());
        let mut read = || serde_json::to_string(&transcript.read(&["end"]).unwrap()).unwrap();

        let long = "x".repeat(3 << 20);
        write!(file, "{{\"end\": \"{long}\"}}\n{{\"other\": 1}}\n{{\"end\"").unwrap();
        assert_eq!(read(), "[]");
        writeln!(file, ": 2}}").unwrap();
        assert_eq!(read(), r#"[{"transcript":{"end":2}}]"#);
        file.as_file().set_len(0).unwrap();
        assert_eq!(read(), r#"["transcriptRewritten"]"#);
    }
}

//! `read` and `list`: inside the workspace, and never the gateway's own files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use headway_model::wire::Error;
use serde::Deserialize;
use serde_json::json;

use super::{Definition, MAX_OUTPUT_BYTES, Output, define};
use crate::sessions::TurnWriter;

const MAX_ENTRIES: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    path: PathBuf,
    #[serde(default)]
    offset: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListArguments {
    #[serde(default)]
    path: PathBuf,
}

pub fn read_definition() -> Definition {
    define(
        "Read a text file in the workspace. A long file comes in parts.",
        &["path"],
        json!({
            "path": { "type": "string" },
            "offset": { "type": "integer", "description": "The byte to start from." },
        }),
    )
}

pub fn list_definition() -> Definition {
    define(
        "List a folder in the workspace.",
        &[],
        json!({ "path": { "type": "string", "description": "By default the workspace itself." } }),
    )
}

pub async fn read(
    writer: &TurnWriter,
    ReadArguments { path, offset }: ReadArguments,
) -> Result<Output, Error> {
    within_workspace(writer, path, move |path| {
        // Opening a pipe or a device could block for ever.
        let size = Some(fs::metadata(path)?)
            .filter(fs::Metadata::is_file)
            .ok_or(io::Error::other("it is not a regular file"))?
            .len();
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        let end = offset + file.take(MAX_OUTPUT_BYTES as u64).read_to_end(&mut bytes)? as u64;
        let text = String::from_utf8_lossy(&bytes);
        Ok(if end < size {
            format!("{text}\n[Cut at byte {end} of {size}; read on with offset {end}.]")
        } else {
            text.into_owned()
        })
    })
    .await
}

pub async fn list(
    writer: &TurnWriter,
    ListArguments { path }: ListArguments,
) -> Result<Output, Error> {
    within_workspace(writer, path, |path| {
        let name = |entry: fs::DirEntry| {
            format!(
                "{}{}",
                entry.file_name().display(),
                if entry.path().is_dir() { "/" } else { "" }
            )
        };
        let mut names =
            fs::read_dir(path)?.map(|entry| entry.map(name)).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        if let Some(left_out @ 1..) = names.len().checked_sub(MAX_ENTRIES) {
            names.truncate(MAX_ENTRIES);
            names.push(format!("[{left_out} more entries are left out.]"));
        }
        Ok(names.join("\n"))
    })
    .await
}

pub fn workspace(writer: &TurnWriter) -> Result<&Path, Error> {
    writer
        .gateway
        .config
        .agent(writer.address.agent_id())?
        .workspace
        .as_deref()
        .ok_or_else(|| Error::invalid("this agent has no workspace"))
}

pub fn locate(writer: &TurnWriter, path: &str) -> Result<PathBuf, Error> {
    resolve(workspace(writer)?, &writer.gateway.private_paths, Path::new(path))
        .map_err(|error| Error::invalid(format!("cannot open {path:?}: {error}")))
}

async fn within_workspace(
    writer: &TurnWriter,
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<String> + Send + 'static,
) -> Result<Output, Error> {
    let (workspace, private) =
        (workspace(writer)?.to_owned(), writer.gateway.private_paths.clone());
    let shown = path.display().to_string();
    let outcome =
        tokio::task::spawn_blocking(move || work(&resolve(&workspace, &private, &path)?)).await;
    let text = outcome
        .unwrap_or_else(|panic| Err(panic.into()))
        .map_err(|error| Error::invalid(format!("cannot open {shown:?}: {error}")))?;
    Ok(Output::from(text))
}

fn resolve(workspace: &Path, private: &[PathBuf], path: &Path) -> io::Result<PathBuf> {
    let (workspace, joined) = (workspace.canonicalize()?, workspace.join(path));
    // Judged by the part that exists, so that the refusal does not tell what exists elsewhere.
    let existing =
        joined.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
    if !existing.starts_with(&workspace) {
        return Err(io::Error::other("it is outside the workspace"));
    }
    if private.iter().any(|path| path.canonicalize().is_ok_and(|path| existing.starts_with(path))) {
        return Err(io::Error::other(
            "it belongs to the gateway's state directory or configuration",
        ));
    }
    joined.canonicalize()
}

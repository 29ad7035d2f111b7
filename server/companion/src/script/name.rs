//! What a script is called when its user gives it no name.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::hook::socket::short_hash;

const MAX_WORD_CHARS: usize = 32;

/// The same for each run of one command in one folder. It holds no argument, since every reader
/// sees it and an argument may be a secret.
pub fn session_name(command: &[OsString], folder: &Path) -> String {
    let word = |path: &Path| -> String {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let plain = |c: char| if c.is_alphanumeric() || c == '.' { c } else { '-' };
        name.chars().take(MAX_WORD_CHARS).map(plain).collect()
    };
    let all = command.iter().map(|word| word.as_bytes()).chain([folder.as_os_str().as_bytes()]);
    let hash = short_hash(&all.collect::<Vec<_>>().join(&0));
    // Such a word is no program, but a variable or a whole command line that was typed by mistake.
    let is_program = |word: &&OsString| !word.to_string_lossy().contains(['=', ' ', '\t']);
    let program =
        command.first().filter(is_program).map(|it| word(Path::new(it))).unwrap_or_default();
    format!("run:{}-{program}-{}", word(folder), &hash[..6])
}

/// The command as it could be typed.
pub fn title(command: &[OsString]) -> String {
    let quoted = |word: &OsString| {
        let word = word.to_string_lossy();
        if word.contains(char::is_whitespace) { format!("'{word}'") } else { word.into_owned() }
    };
    command.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

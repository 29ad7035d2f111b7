//! The rules of the gateway's layout that the compiler does not know.

use std::fs;
use std::path::{Path, PathBuf};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// From the top down, as `lib.rs` declares them.
fn layers() -> Vec<String> {
    let lib = fs::read_to_string(format!("{SOURCES}/lib.rs")).unwrap();
    let declared = |line: &str| {
        Some(line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')?.to_owned())
    };
    lib.lines().filter_map(declared).collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The first name after each `crate::`, and that of each path in a `crate::{…}`.
fn imports(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        let Some(group) = path.strip_prefix('{') else {
            names.push(first_name(path));
            continue;
        };
        names.push(first_name(group));
        let mut depth = 0;
        for (place, mark) in group.char_indices() {
            match mark {
                '{' => depth += 1,
                '}' if depth == 0 => break,
                '}' => depth -= 1,
                ',' if depth == 0 => names.push(first_name(&group[place + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn first_name(path: &str) -> &str {
    path.trim_start().split(|mark: char| !mark.is_alphanumeric() && mark != '_').next().unwrap()
}

#[test]
fn imports_are_found_in_every_form() {
    let source = "use crate::{Gateway, a::{b, c},\n d,\n};\nuse crate::e::F; crate::g::run(x, y);";
    assert_eq!(imports(source), ["Gateway", "a", "d", "e", "g"]);
}

#[test]
fn the_root_holds_only_the_layers() {
    let entries = fs::read_dir(SOURCES)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let (mut found, mut expected) = (Vec::from_iter(entries), layers());
    expected.push("lib.rs".to_owned());
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn imports_run_down_the_layers() {
    let layers = layers();
    for (place, layer) in layers.iter().enumerate() {
        let folder = Path::new(SOURCES).join(layer);
        for file in files_in(&folder) {
            let source = fs::read_to_string(&file).unwrap();
            for name in imports(&source) {
                let used = if name == "Gateway" { "runtime" } else { name };
                assert!(
                    layers[place..].iter().any(|lower| lower == used),
                    "{file:?} imports {name}, which is not below {layer}"
                );
            }
            // `super` must not climb out of the layer, which would get round the check above.
            let depth = file.strip_prefix(&folder).unwrap().components().count()
                - usize::from(file.ends_with("mod.rs"));
            let outside_tests = source.split("#[cfg(test)]").next().unwrap();
            assert!(
                !outside_tests.contains(&"super::".repeat(depth + 1)),
                "{file:?} leaves {layer} by super"
            );
        }
    }
}

#[test]
fn only_the_injected_clock_tells_the_time() {
    let folders = [".", "../../store/src", "../../llm/src"].map(|to| Path::new(SOURCES).join(to));
    for file in folders.iter().flat_map(|folder| files_in(folder)) {
        let source = fs::read_to_string(&file).unwrap();
        for wall_clock in ["clock::now", "SystemTime", "Timestamp::now", "Zoned::now"] {
            assert!(!source.contains(wall_clock), "{file:?} uses {wall_clock}");
        }
    }
}

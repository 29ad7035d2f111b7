//! Builds the browser's WASM bundle and the style sheet, for `src/web/assets.rs` to embed.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const WASM: &str = "wasm32-unknown-unknown";
const FIX: &str = "run `rustup target add wasm32-unknown-unknown`, or build with scripts/start";

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_release = !cfg!(debug_assertions);
    for input in ["app", "frontend", "style", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    fs::write(out.join("style.css"), style_sheet(&root.join("style"))?)?;

    let target_library = wasm_target_library()?;
    let (script, wasm) = if target_library.exists() {
        bundle(&root, &out, is_release)?
    } else {
        ensure!(!is_release, "the web UI needs Rust's WASM target: {FIX}");
        println!("cargo::warning=no WASM target, so pages will not update live: {FIX}");
        println!("cargo::rerun-if-changed={}", target_library.display());
        Default::default()
    };
    let hash = Sha256::new().chain_update(&script).chain_update(&wasm).finalize();
    println!("cargo::rustc-env=HEADWAY_BUNDLE_HASH={}", hex::encode(&hash[..8]));
    write_encodings(&out, "headway.js", &script, is_release)?;
    write_encodings(&out, "headway_bg.wasm", &wasm, is_release)
}

/// `tokens.css`, `base.css`, then the components by name.
fn style_sheet(folder: &Path) -> Result<String> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort_by_key(|file| {
        (!file.ends_with("tokens.css"), !file.ends_with("base.css"), file.clone())
    });
    files.iter().map(|file| Ok(fs::read_to_string(file)?)).collect()
}

fn wasm_target_library() -> Result<PathBuf> {
    let output = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", WASM])
        .output()?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// The JavaScript glue and the WASM module.
fn bundle(root: &Path, out: &Path, is_release: bool) -> Result<(Vec<u8>, Vec<u8>)> {
    let profile = if is_release { "wasm-release" } else { "wasm-dev" };
    // The outer build locks its own directory. This one is beside it, and shared by its profiles.
    let target_dir = out
        .ancestors()
        .nth(4)
        .context("OUT_DIR is not inside a target directory")?
        .join("frontend");
    let status = Command::new(env::var("CARGO")?)
        .args([
            "build",
            "--locked",
            "--package",
            "headway-frontend",
            "--target",
            WASM,
            "--profile",
            profile,
            "--target-dir",
        ])
        .arg(&target_dir)
        .current_dir(root)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("RUSTFLAGS")
        .status()?;
    ensure!(status.success(), "the WASM build failed");

    let mut output = wasm_bindgen_cli_support::Bindgen::new()
        .input_path(target_dir.join(WASM).join(profile).join("headway_frontend.wasm"))
        .out_name("headway")
        .web(true)?
        .omit_default_module_path(false)
        .remove_name_section(true)
        .generate_output()?;
    drop_lazy_hydration(output.wasm_mut());
    output.emit(out)?;
    Ok((fs::read(out.join("headway.js"))?, fs::read(out.join("headway_bg.wasm"))?))
}

/// Leptos gives every view a second way to hydrate, for lazily loaded routes. We have none, but the
/// linker keeps that code, a seventh of the module, since views hold pointers to it.
fn drop_lazy_hydration(module: &mut walrus::Module) {
    // The compiler merges identical functions, so a small one may serve under another name too.
    const LEAST_INSTRUCTIONS: u64 = 100;
    for function in module.funcs.iter_mut() {
        let is_lazy = function
            .name
            .as_ref()
            .is_some_and(|name| name.contains("hydrate_async") && !name.contains("drop_in_place"));
        if let walrus::FunctionKind::Local(code) = &mut function.kind
            && is_lazy
            && code.size() >= LEAST_INSTRUCTIONS
        {
            let mut body = code.builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    walrus::passes::gc::run(module);
}

fn write_encodings(out: &Path, name: &str, content: &[u8], is_release: bool) -> Result<()> {
    let (brotli_quality, gzip_level) = if is_release { (11, 9) } else { (1, 1) };
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 1 << 16, brotli_quality, 24);
    brotli.write_all(content)?;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(gzip_level));
    gzip.write_all(content)?;
    fs::write(out.join(name), content)?;
    fs::write(out.join(format!("{name}.br")), brotli.into_inner())?;
    Ok(fs::write(out.join(format!("{name}.gz")), gzip.finish()?)?)
}

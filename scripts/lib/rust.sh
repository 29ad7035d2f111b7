# shellcheck shell=bash
# A Rust toolchain that can build the browser bundle, and the release build.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

wasm_target=wasm32-unknown-unknown
conda_rust_version=1.96.0

has_wasm_target() {
  have cargo && [[ -d $(rustc --print target-libdir --target "$wasm_target" 2>/dev/null) ]]
}

need_rust() {
  has_wasm_target && return
  local prefix=$cache_dir/rust
  # A toolchain in the cache means that rustup has already failed on this machine.
  if [[ ! -d $prefix ]] && have rustup; then
    say "Adding the $wasm_target target with rustup"
    rustup target add "$wasm_target" >&2 && has_wasm_target && return
    say "rustup could not add it; trying conda-forge"
  fi
  conda_install "$prefix" "rust=$conda_rust_version" "rust-std-$wasm_target=$conda_rust_version" ||
    die "Headway needs Rust with the $wasm_target target. Install rustup or micromamba, then try again."
}

# build_binary PROFILE: leaves it at bin/headway. A subshell, so the caller keeps its PATH and directory.
build_binary() (
  cd "$root" || exit
  need_rust
  say "Building Headway (the first build takes ten minutes or more on two cores)"
  cargo build --profile "$1" --locked --package headway || exit
  mkdir -p bin
  ln -sf "$CARGO_TARGET_DIR/$1/headway" bin/headway
)

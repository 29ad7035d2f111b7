# shellcheck shell=bash
# The formatter of `view!` bodies, which rustfmt leaves alone. Call need_rust first.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

leptosfmt_version=0.1.33

need_leptosfmt() {
  local prefix=$cache_dir/leptosfmt-$leptosfmt_version
  if [[ ! -x $prefix/bin/leptosfmt ]]; then
    say "Installing leptosfmt into $prefix"
    # A debug build takes a fraction of the time, and is quick enough to run.
    env -u CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false \
      cargo install leptosfmt --version "$leptosfmt_version" --locked --debug --quiet --root "$prefix"
  fi
  PATH=$prefix/bin:$PATH
}

# shellcheck shell=bash
# Paths, messages and installers for every script.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # Read by the scripts that source this.
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/headway

# Absolute, so that it still names the same folder after a `cd`.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
[[ $CARGO_TARGET_DIR == /* ]] || CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }

# apt_install PACKAGE: fails where apt is missing or cannot be used.
apt_install() {
  have apt-get || return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ! is_root; then
    have sudo || return
    apt=(sudo "${apt[@]}")
  fi
  say "Installing $1 with apt"
  "${apt[@]}" update >&2 && "${apt[@]}" install -y --no-install-recommends "$1" >&2
}

# conda_install DIR PACKAGE...: puts the packages first on PATH, installing them unless DIR has them.
conda_install() {
  local prefix=$1
  shift
  if [[ ! -d $prefix/bin ]]; then
    have micromamba || return
    say "Installing $* from conda-forge into $prefix"
    if ! micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2; then
      rm -rf "$prefix" # Half an installation would pass for a whole one next time.
      return 1
    fi
  fi
  PATH=$prefix/bin:$PATH
}

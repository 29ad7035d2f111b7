# shellcheck shell=bash
# libfaketime, which runs a gateway at the time when a release's fixtures were written.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

need_faketime() {
  have faketime || apt_install faketime || conda_install "$cache_dir/faketime" libfaketime ||
    die "This needs libfaketime. Install it so that faketime is on PATH."
}

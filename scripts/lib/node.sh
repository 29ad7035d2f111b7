# shellcheck shell=bash
# Node.js, the npm packages and the browser that the end-to-end tests and the benchmark use.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

has_recent_node() {
  have npm && node -e 'process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)'
}

need_node() {
  has_recent_node || conda_install "$cache_dir/node" nodejs ||
    die "This needs Node.js 20 or later. Install it or micromamba, then try again."
  if [[ ! $root/node_modules/.package-lock.json -nt $root/package-lock.json ]]; then
    say "Installing the npm packages into node_modules"
    npm ci --prefix "$root" >&2
  fi
}

find_chromium() {
  command -v chromium || command -v chromium-browser || command -v google-chrome
}

# Exports CHROMIUM, or leaves it empty for Playwright's own browser. Call need_node first.
need_chromium() {
  export CHROMIUM=${CHROMIUM:-$(find_chromium)}
  [[ -n $CHROMIUM ]] && return
  apt_install chromium && CHROMIUM=$(find_chromium) && return
  say "Installing Playwright's own Chromium"
  "$root/node_modules/.bin/playwright" install chromium >&2 ||
    die "This needs Chromium. Install it, or set CHROMIUM to its path."
}

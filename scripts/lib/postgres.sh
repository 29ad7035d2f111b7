# shellcheck shell=bash
# A throwaway PostgreSQL server on a free loopback port.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Sets postgres_url; needs Node.js. The server and its files go when the script exits.
# postgres_fsync is off by default, since no test cuts the power.
start_postgres() {
  # Not under TMPDIR or the cache: when root runs this, the server's user may not reach those.
  postgres_dir=$(mktemp -d /tmp/headway-postgres.XXXXXX)
  trap stop_postgres EXIT
  find_postgres || conda_install "$postgres_dir/programs" postgresql || apt_install postgresql || true
  find_postgres || die "The tests need PostgreSQL. Install it so that initdb and pg_ctl are on PATH."
  if is_root; then chown nobody "$postgres_dir"; fi

  local port
  port=$(free_port)
  say "Starting a throwaway PostgreSQL on port $port"
  as_postgres_user initdb --pgdata data --username headway --auth trust \
    --encoding UTF8 --no-locale --no-sync >/dev/null
  postgres_options="-h 127.0.0.1 -p $port -k '' -c fsync=${postgres_fsync:-off} -c max_connections=300"
  resume_postgres
  # shellcheck disable=SC2034 # Read by the caller.
  postgres_url=postgres://headway@127.0.0.1:$port/postgres
}

resume_postgres() {
  as_postgres_user pg_ctl start --pgdata data --log server.log --wait --silent --options "$postgres_options" && return
  cat "$postgres_dir/server.log" >&2
  die "PostgreSQL did not start."
}

# With no checkpoint, so that the next start has to recover.
crash_postgres() {
  as_postgres_user pg_ctl stop --pgdata data --mode immediate --silent
}

stop_postgres() {
  if [[ -f $postgres_dir/data/postmaster.pid ]]; then crash_postgres || true; fi
  rm -rf "$postgres_dir"
}

# Sets postgres_bin. Debian keeps the server's programs off PATH.
find_postgres() {
  local initdb
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb; do
    if [[ -x $initdb ]]; then
      postgres_bin=$(dirname "$initdb")
      return
    fi
  done
  return 1
}

# PostgreSQL refuses to run as root.
as_postgres_user() (
  local command=("$postgres_bin/$1" "${@:2}")
  if is_root; then command=(runuser -u nobody -- "${command[@]}"); fi
  cd "$postgres_dir" && "${command[@]}"
)

free_port() {
  node -e 'const server = net.createServer().listen(0, "127.0.0.1", () => {
    process.stdout.write(String(server.address().port));
    server.close();
  })'
}

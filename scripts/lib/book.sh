# shellcheck shell=bash
# Loads the made-up book of examples/book into a throwaway cluster, as if it had happened over twelve weeks.
# shellcheck source=scripts/lib/postgres.sh
source "$(dirname "${BASH_SOURCE[0]}")/postgres.sh"

# restart_cluster [VARIABLE=VALUE]...: restarts the throwaway cluster that PGHOST names, with these variables set.
restart_cluster() {
  as_server_user env "$@" "$(command -v pg_ctl)" restart --silent --pgdata "$PGHOST/data" --log "$PGHOST/log"
}

# load_book CASES: into the new database that PGDATABASE names.
#
# Nothing in the extension can set the time of an event. So for as long as the book is loading, the server runs under
# libfaketime, which adds to the clock whatever offset the book writes into a file.
load_book() {
  local clock=$PGHOST/clock library
  need_packages libfaketime
  library=$(dpkg-query --listfiles libfaketime | grep '/libfaketime\.so\.1$')
  echo +0 | as_server_user tee "$clock" >/dev/null
  restart_cluster LD_PRELOAD="$library" FAKETIME_TIMESTAMP_FILE="$clock" \
    FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1
  PGOPTIONS="-c book.clock=$clock" psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --output /dev/null \
    --file "$root/examples/book/book.sql" --command "CALL book.load($1)"
  restart_cluster
  psql --no-psqlrc --quiet --output /dev/null --command 'SELECT credence_sweep()' --command 'VACUUM ANALYZE'
}

# The book's agent works a round every two seconds, with a sweep after each.
keep_working() {
  while sleep 2; do
    psql --no-psqlrc --quiet --output /dev/null --command 'SET ROLE loan_agent' --command 'CALL book.work()' \
      --command 'RESET ROLE' --command 'SELECT credence_sweep()' || true
  done
}

# serve_book ADDRESS:PORT: serves the console on the loaded book while its agent works, until the script is stopped.
serve_book() {
  psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --output /dev/null \
    --file "$root/examples/book/overseer.sql" --file "$root/examples/book/agent.sql"
  # The cluster trusts every other role, so the console admits none of them.
  as_server_user sed --in-place '1i local all overseer,colleague scram-sha-256' "$PGHOST/data/pg_hba.conf"
  as_server_user "$(command -v pg_ctl)" reload --silent --pgdata "$PGHOST/data"
  say "Open the address below in a browser. The role and the password are both: overseer."
  say "To share the work, sign in as colleague, with the password colleague, in a private window. Ctrl-C ends the demo."
  keep_working &
  agent_pid=$!
  credence-server console --listen "$1" &
  console_pid=$!
  trap 'kill "$console_pid" "$agent_pid" 2>/dev/null; exit' INT TERM HUP
  wait "$console_pid" || { kill "$agent_pid" && return 1; }
  kill "$agent_pid"
}

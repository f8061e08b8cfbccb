# shellcheck shell=bash
# Timing the phases of a long run, and running some of them beside the others.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# phase NAME COMMAND...: runs the command and says how long it took, also in the file CREDENCE_TIMES if that is set.
phase() {
  local started=$SECONDS took
  say "$1"
  "${@:2}"
  printf -v took '%5d s  %s' $((SECONDS - started)) "$1"
  say "Done in$took"
  [[ -z ${CREDENCE_TIMES-} ]] || echo "$took" >>"$CREDENCE_TIMES"
}

declare -A lanes=()

# start_lane NAME COMMAND...: starts the command in the background, and keeps its output for finish_lane.
# It cannot ask for a password, so install its packages first.
start_lane() {
  mkdir -p "$cache/logs"
  trap stop_lanes EXIT
  # Job control gives it a process group, so that its children can be stopped with it.
  set -m
  "${@:2}" </dev/null >"$cache/logs/lane-$$-$1.log" 2>&1 &
  lanes[$1]=$!
  set +m
}

# finish_lane NAME: shows its output until it ends, and fails if it did.
finish_lane() {
  local log=$cache/logs/lane-$$-$1.log status=0
  tail --lines +1 --follow --sleep-interval 0.2 --pid "${lanes[$1]}" "$log" >&2
  wait "${lanes[$1]}" || status=$?
  unset "lanes[$1]"
  rm "$log"
  return "$status"
}

stop_lanes() {
  local lane
  for lane in "${lanes[@]}"; do kill -- "-$lane" 2>/dev/null || true; done
  rm -f "$cache/logs/lane-$$-"*
}

# shellcheck shell=bash
# What every script shares: where things are, messages, locks and system packages.

set -euo pipefail
shopt -s inherit_errexit
umask 022

# shellcheck disable=SC2034
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# PostgreSQL will not run as root, and the user it runs as instead cannot read root's home.
if ((EUID == 0)); then
  cache=${CREDENCE_CACHE:-/var/cache/credence_snapshots}
else
  cache=${CREDENCE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/credence_snapshots}
fi
mkdir -p "$cache/locks"

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# quietly NAME COMMAND...: runs a long command with its output in a log, which is shown only if it fails.
quietly() {
  local log=$cache/logs/$1.log started=$SECONDS status=0 ticker
  mkdir -p "$cache/logs"
  while sleep 60 >/dev/null 2>&1; do say "Still working, after $(((SECONDS - started) / 60)) min"; done 9>&- &
  ticker=$!
  "${@:2}" >"$log" 2>&1 || status=$?
  kill "$ticker"
  ((status == 0)) || { tail --lines 40 "$log" >&2 && die "that failed; the whole log is in $log"; }
}

# locked NAME COMMAND...: runs the command while no other script holds the lock NAME.
locked() (
  exec 9>"$cache/locks/$1"
  flock --nonblock 9 || { say "Waiting for another script ($1)" && flock 9; }
  "${@:2}" 9>&-
)

# once DIR COMMAND...: has the command make DIR, unless an earlier run finished doing so.
once() { [[ -e $1/.ready ]] || locked "$(basename "$1")" make_ready "$@"; }

make_ready() {
  [[ ! -e $1/.ready ]] || return 0
  rm -rf "$1"
  "${@:2}" >&2
  touch "$1/.ready"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() { [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  command -v dpkg-query >/dev/null ||
    die "these scripts need Debian or Ubuntu; docs/install.md shows how to build elsewhere"
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} == 0)) || locked apt install_packages "${missing[@]}" >&2
}

install_packages() {
  say "Installing system packages: $*"
  # A first run installs several times, and one update serves them all.
  if [[ -z $(find "$cache" -maxdepth 1 -name apt-updated -mmin -30) ]]; then
    quietly apt as_root apt-get update
    touch "$cache/apt-updated"
  fi
  quietly apt as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    --option DPkg::Lock::Timeout=600 "$@"
}

# need_program PROGRAM PACKAGE: for programs that people often install by other means.
need_program() { command -v "$1" >/dev/null || need_packages "$2"; }

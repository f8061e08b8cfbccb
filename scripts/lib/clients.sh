# shellcheck shell=bash
# The Python and Node.js environments of the tests, linters and examples.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Puts Python with the pinned packages first on PATH.
need_python() {
  local venv
  venv=$cache/python-$(sha256sum <"$root/tests/requirements.txt" | cut -c1-16)
  once "$venv" make_venv "$venv"
  export PATH=$venv/bin:$PATH
}

make_venv() {
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  say "Installing the Python packages"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$root/tests/requirements.txt"
}

need_node_modules() {
  need_program npm npm
  locked npm install_node_modules
}

install_node_modules() {
  local example=$root/examples/typescript
  if [[ $example/package-lock.json -nt $example/node_modules/.package-lock.json ]]; then
    say "Installing the TypeScript example's packages"
    npm ci --prefix "$example" --no-audit --no-fund --loglevel error >&2
  fi
}

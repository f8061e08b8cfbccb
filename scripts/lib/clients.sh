# shellcheck shell=bash
# The Python and Node.js environments of the tests, linters and examples.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Puts Python with the pinned packages first on PATH.
need_python() {
  local venv
  venv=$(venv_with tests/requirements.txt)
  export PATH=$venv/bin:$PATH
}

need_mcp_adapters() {
  local venv
  venv=$(venv_with tests/server/adapters-requirements.txt)
  export CREDENCE_ADAPTERS_PYTHON=$venv/bin/python
}

# venv_with REQUIREMENTS: prints the directory of an environment that has these packages.
venv_with() {
  local venv
  venv=$cache/python-$(sha256sum <"$root/$1" | cut -c1-16)
  once "$venv" make_venv "$venv" "$root/$1"
  echo "$venv"
}

make_venv() {
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  say "Installing the Python packages"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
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

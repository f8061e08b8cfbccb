# shellcheck shell=bash
# The Rust toolchain, and release builds of the extension and the programs.
# shellcheck source=scripts/lib/postgres.sh
source "$(dirname "${BASH_SOURCE[0]}")/postgres.sh"

pgrx_version=$(sed -n 's/^pgrx = .*"=\([0-9.]*\)".*/\1/p' "$root/Cargo.toml")
# The tree of an earlier release lacks this script, so its path is fixed before `root` names such a tree.
stage_extension=$root/scripts/lib/stage-extension
shared_inputs=(.cargo Cargo.toml Cargo.lock crates/core crates/report schemas)
# shellcheck disable=SC2034 # kept_build is given these two by name.
extension_inputs=(credence_snapshots.control crates/cli sql src) server_inputs=(crates/server)

need_rust() {
  PATH=$cache/cargo-pgrx-$pgrx_version/bin:$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  command -v cargo >/dev/null || die "Rust is missing. Install it from https://rustup.rs and run this again."
  need_packages build-essential libclang-dev libssl-dev pkg-config
}

# Only the test of `cargo pgrx install` needs it: all the SQL is written by hand, so a build has nothing to generate.
need_cargo_pgrx() {
  need_rust
  once "$cache/cargo-pgrx-$pgrx_version" install_cargo_pgrx
}

install_cargo_pgrx() {
  say "Building cargo-pgrx $pgrx_version (a few minutes, only once)"
  # It runs for seconds, so it is built with as little code as can be.
  CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false CARGO_PROFILE_DEV_OVERFLOW_CHECKS=false \
    CARGO_PROFILE_DEV_PANIC=abort quietly cargo-pgrx \
    cargo install --locked --debug --root "$cache/cargo-pgrx-$pgrx_version" --version "$pgrx_version" cargo-pgrx
}

# cargo_for PG_CONFIG ARGS...: cargo, in the target directory that all checkouts share.
cargo_for() (
  export PGRX_PG_CONFIG_PATH=$1 PGRX_HOME=$cache/pgrx CARGO_TARGET_DIR=$cache/target
  mkdir -p "$PGRX_HOME" "$CARGO_TARGET_DIR"
  # pgrx regenerates its bindings on every build while this file is missing.
  [[ -e $PGRX_HOME/config.toml ]] || echo '[configs]' >"$PGRX_HOME/config.toml"

  # Cargo compares modification times, so it could mistake another checkout's build of our crates for this one's.
  exec 8>"$cache/locks/target"
  flock --shared 8
  until [[ $(readlink "$CARGO_TARGET_DIR/checkout") == "$root" ]]; do
    flock --exclusive 8
    rm -rf "$CARGO_TARGET_DIR"/*/.fingerprint/credence_*
    ln -sfn "$root" "$CARGO_TARGET_DIR/checkout"
    flock --shared 8
  done
  cd "$root" || exit
  cargo "${@:2}" 8>&-
)

# debug_cargo N ARGS...: cargo against a PostgreSQL of its own, since `cargo pgrx install` writes into it.
debug_cargo() {
  need_rust
  once "$cache/pg$1-debug" clone_postgres "$1" "$cache/pg$1-debug"
  cargo_for "$cache/pg$1-debug/bin/pg_config" "${@:2}"
}

short_hash() { sha256sum | cut -c1-16; }

# source_hash PATH...: names a build of those files and the shared ones.
source_hash() (
  cd "$root" || exit
  { cargo --version && find "${shared_inputs[@]}" "$@" -name tests -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum; } | short_hash
)

major_version() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# builds_for PG_CONFIG: prints the directory that has the builds for that server and its equals.
builds_for() { echo "$cache/builds/$("$1" --version --configure | short_hash)"; }

# pgrx starts afresh when the path of pg_config changes, so equal servers share one path. Needs the lock `release`.
shared_pg_config() {
  local builds
  builds=$(builds_for "$1")
  mkdir -p "$builds"
  ln -sfn "$1" "$builds/pg_config"
  echo "$builds/pg_config"
}

# release_cargo PG_CONFIG COMMAND ARGS...: cargo in the release profile. Needs the lock `release`.
# Choose targets, never packages: with the whole workspace selected, each dependency has the same features in every
# command, and is compiled once.
release_cargo() {
  local pg_config version
  pg_config=$(shared_pg_config "$1") version=$(major_version "$1")
  cargo_for "$pg_config" "$2" --release --locked --workspace --no-default-features \
    --features "credence_snapshots/pg$version" "${@:3}"
}

# checked_cargo N COMMAND ARGS...: as release_cargo, but our own crates keep their assertions and are not optimised.
checked_cargo() {
  need_rust
  need_postgres "$1"
  release_cargo "$cache/pg$1/bin/pg_config" "$2" --config "$root/scripts/lib/checked.toml" "${@:3}"
}

# kept_build DIRECTORY INPUTS COMMAND...: prints the directory under DIRECTORY that has a build of the files in the
# array INPUTS. If there is none, the command makes it in the directory that is added to its arguments.
# A build never changes, so a new one disturbs no running cluster.
kept_build() {
  local -n inputs=$2
  need_rust
  local build
  build=$1/$(source_hash "${inputs[@]}")
  if [[ -d $build ]]; then touch "$build" && echo "$build"; else locked release make_build "$@"; fi
}

make_build() {
  local -n sources=$2
  local build staging=$1/staging
  build=$1/$(source_hash "${sources[@]}")
  if [[ ! -d $build ]]; then
    mkdir -p "$1"
    find "$1" -mindepth 1 -maxdepth 1 -type d \( -mtime +2 -o -name staging \) -exec rm -rf {} +
    "${@:3}" "$staging" >&2
    # A source that was edited meanwhile must not be filed under its old hash.
    [[ $build == "$1/$(source_hash "${sources[@]}")" ]] || build+=-edited-$$
    mv "$staging" "$build"
  fi
  echo "$build"
}

# build_release PG_CONFIG: prints a directory that holds bin/, lib/ and extension/ for that server.
build_release() { kept_build "$(builds_for "$1")" extension_inputs compile_extension "$1"; }

compile_extension() {
  local staging=$2 version
  version=$(major_version "$1")
  say "Building the extension for PostgreSQL $version, and the credence program (about four minutes the first time)"
  quietly "build-$version" release_cargo "$1" build --lib --bin credence
  install -D --strip --target-directory "$staging/bin" "$cache/target/release/credence"
  "$stage_extension" "$root" "$cache/target/release/libcredence_snapshots.so" "$version" "$staging"
}

# build_commit N COMMIT: as build_release, for PostgreSQL N and a commit of the git history.
build_commit() {
  local build=$cache/release-$2-pg$1
  need_rust
  need_postgres "$1"
  once "$build" locked release compile_commit "$cache/pg$1/bin/pg_config" "$2" "$build"
  echo "$build"
}

compile_commit() {
  local tree=$3/source
  git -C "$root" cat-file -e "$2^{commit}" || die "the git history lacks the commit $2; try git fetch --unshallow"
  mkdir -p "$tree"
  git -C "$root" archive "$2" | tar --extract --directory "$tree"
  # With the present profile it shares most dependencies with the present build, and has no link-time optimisation.
  sed --in-place '/^\[profile\.release/,$d' "$tree/Cargo.toml"
  sed -n '/^\[profile\.release/,$p' "$root/Cargo.toml" >>"$tree/Cargo.toml"
  root=$tree compile_extension "$1" "$3"
}

# Prints a directory that holds credence-server, which is the same for every PostgreSQL.
build_server_program() { kept_build "$cache/builds/server" server_inputs compile_server_program; }

compile_server_program() {
  say "Building credence-server (a few minutes the first time)"
  quietly build-server cargo_for '' build --release --locked --workspace --bin credence-server
  install -D --strip --target-directory "$1" "$cache/target/release/credence-server"
}

need_server_program() {
  local build
  build=$(build_server_program)
  export PATH=$build:$PATH
}

# build_everything PG_CONFIG DIRECTORY: fills the directory as build_release does, with credence-server too.
build_everything() {
  local build server_build
  build=$(build_release "$1")
  server_build=$(build_server_program)
  mkdir -p "$2"
  cp --recursive "$build"/{bin,extension,lib,postgres-version} "$2"
  cp "$server_build/credence-server" "$2/bin"
}

# build_postgres N: prints the bin directory of a private PostgreSQL that has the release build installed.
build_postgres() {
  local build
  need_postgres "$1"
  build=$(build_release "$cache/pg$1/bin/pg_config")
  once "$build/postgres" clone_with_build "$1" "$build"
  ln -sfn "$build/postgres" "$cache/pg$1-latest"
  echo "$build/postgres/bin"
}

clone_with_build() {
  clone_postgres "$1" "$2/postgres"
  "$root/scripts/lib/install-build" --from "$2" --pg-config "$2/postgres/bin/pg_config" \
    --bindir "$2/postgres/bin" >/dev/null
}

# shellcheck shell=bash
# buildah and podman with a store of their own, and images from debootstrap in place of those of a registry.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

need_container_tools() {
  local home=$cache/containers
  need_packages buildah podman runc catatonit debootstrap debian-archive-keyring iptables containernetworking-plugins \
    golang-github-containernetworking-plugin-dnsname
  mkdir -p "$home"
  export CONTAINERS_CONF=$home/containers.conf CONTAINERS_STORAGE_CONF=$home/storage.conf BUILDAH_RUNTIME=runc
  # These choices also work in a virtual machine that has low limits, version 1 of cgroups, and no systemd.
  cat >"$CONTAINERS_CONF" <<END
containers.default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
engine.runtime = "runc"
network.network_backend = "cni"
END
  cat >"$CONTAINERS_STORAGE_CONF" <<END
storage.driver = "overlay"
storage.graphroot = "$home/images"
storage.runroot = "/run/credence-containers"
END
}

# need_images SUITE: provides localhost/debian:SUITE, and localhost/rust:SUITE, which adds the host's Rust to it.
need_images() { podman image exists "localhost/rust:$1" || locked "images-$1" make_images "$1"; }

make_images() {
  local tree=$cache/containers/root-$1 container rust
  say "Making a root of Debian $1"
  rm -rf "$tree"
  quietly "debootstrap-$1" debootstrap --variant minbase "$1" "$tree"
  rm -f "$tree"/var/cache/apt/archives/*.deb
  container=$(buildah from scratch)
  buildah add --quiet "$container" "$tree" /
  rm -rf "$tree"
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet "$container" "localhost/debian:$1" >/dev/null

  rust=$(rustc --print sysroot)
  buildah add --quiet "$container" "$rust"/bin/{cargo,rustc} /usr/local/bin/
  buildah add --quiet "$container" "$rust/lib" /usr/local/lib
  # The builder trusts the authorities that the host does, so that it works behind the same proxy.
  buildah add --quiet "$container" /etc/ssl/certs/ca-certificates.crt /usr/local/share/
  buildah config --env CARGO_HTTP_CAINFO=/usr/local/share/ca-certificates.crt "$container"
  buildah commit --quiet --rm "$container" "localhost/rust:$1" >/dev/null
}

# need_conda_program NAME: for a program that Debian lacks, or has only in an old version.
need_conda_program() {
  ! command -v "$1" >/dev/null || return 0
  command -v micromamba >/dev/null || die "install $1, or micromamba to get it from conda-forge"
  once "$cache/$1" micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$cache/$1" "$1"
  PATH+=:$cache/$1/bin
}

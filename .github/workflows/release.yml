# On a tag such as v0.3.0: builds and tries each package, and publishes them with their checksums.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: make dist
      - name: The tag names this version
        run: test -e "dist/credence_snapshots-${GITHUB_REF_NAME#v}.zip"
      - uses: actions/upload-artifact@v5
        with: {name: source, path: dist}

  packages:
    needs: source
    strategy:
      matrix:
        pg: [15, 16, 17, 18]
        arch: [amd64, arm64]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v5
      # What is built on Debian 12 also runs on the systems that have a newer C library.
      - name: Build the .deb and the tarball
        run: >
          docker build --file Containerfile --target packages --output dist
          --build-arg PG=${{ matrix.pg }} --build-arg BUILDER=rust:1.95-slim-bookworm .
      - name: Install the .deb in clean systems
        run: |
          for system in debian:bookworm-slim debian:trixie-slim ubuntu:24.04; do
            docker run --rm --volume "$PWD:/source:ro" --workdir /source "$system" packaging/install-test dist/*.deb
          done
      - uses: actions/upload-artifact@v5
        with: {name: "packages-${{ matrix.pg }}-${{ matrix.arch }}", path: dist}

  auditors-program:
    needs: source
    strategy:
      matrix:
        include:
          - {target: x86_64-unknown-linux-musl, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      # So that it needs no runtime library of the compiler's on an auditor's machine.
      RUSTFLAGS: -C target-feature=+crt-static -C strip=symbols
      PROGRAM: credence${{ matrix.suffix }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo install --locked --path crates/cli --target "$TARGET" --root built
      - name: Verify what each release exported
        run: |
          for format in tests/fixtures/format-*; do
            "built/bin/$PROGRAM" report "$format/bundle.jsonl" --digest "$format/digest.json" -o case.html
          done
          "built/bin/$PROGRAM" report "$format/archive.jsonl" --digest "$format/digest.json" -o pages
      - name: Pack it
        run: |
          mkdir dist && cp LICENSE built/bin
          tar -czf "dist/credence-${GITHUB_REF_NAME#v}-$TARGET.tar.gz" -C built/bin "$PROGRAM" LICENSE
      - uses: actions/upload-artifact@v5
        with: {name: "credence-${{ matrix.target }}", path: dist}

  images:
    needs: [packages, auditors-program]
    strategy:
      matrix:
        arch: [amd64, arm64]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with: {name: "packages-17-${{ matrix.arch }}", path: dist}
      - name: Build and start the image
        env:
          POSTGRES_PASSWORD: only-for-this-job
        run: |
          docker build --file Containerfile --build-context packages=dist --tag localhost/credence_snapshots .
          docker compose up --wait
          docker compose exec -T db psql --set ON_ERROR_STOP=1 --command 'SELECT credence_sweep()'
      - run: docker build --file packaging/Containerfile.extension --tag localhost/extension .
      - name: Push both
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker tag localhost/credence_snapshots "$image-pg17-${{ matrix.arch }}"
          docker tag localhost/extension "$image-pg18-extension-${{ matrix.arch }}"
          docker push --all-tags "${image%:*}"

  publish:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with: {path: dist, merge-multiple: true}
      - name: Give each image one name for both processors
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for image in "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"-{pg17,pg18-extension}; do
            docker buildx imagetools create --tag "$image" "$image"-{amd64,arm64}
          done
      - name: Publish the files with their checksums
        run: |
          (cd dist && sha256sum -- *) >SHA256SUMS
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { ours = $2 == version; next } ours' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md dist/* SHA256SUMS

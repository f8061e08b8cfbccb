# PostgreSQL with the extension and both programs. docs/install.md says how to build and run it.

# BASE is a Debian or Ubuntu. BUILDER has Rust, and is of the same release or an older one.
ARG BASE=docker.io/library/debian:trixie-slim
ARG BUILDER=docker.io/library/rust:1.95-slim-trixie
ARG PG=17

FROM $BUILDER AS build
ARG PG
# pgrx calls rustfmt only to tidy its bindings, and Rust's images come without it.
ENV RUSTFMT=true
COPY packaging/apt-install /usr/local/bin/
RUN apt-install "$PG" "postgresql-server-dev-$PG" build-essential libclang-dev libssl-dev pkg-config
COPY . /source
RUN /source/scripts/package --pg "$PG" /packages

# To compile nothing, put a directory with the .deb in place of this stage: --build-context packages=DIRECTORY
FROM scratch AS packages
COPY --from=build /packages /

FROM $BASE
ARG PG
ENV LANG=C.UTF-8 PGDATA=/var/lib/postgresql/data/cluster \
    PATH=/usr/lib/postgresql/$PG/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
COPY --chmod=755 packaging/apt-install packaging/entrypoint /usr/local/bin/
# The user's id is fixed, so that a later image can read the volume. The key that Debian makes would be the same in
# every copy of the image, so it goes.
RUN --mount=from=packages,target=/packages \
    groupadd --gid 999 postgres && useradd --uid 999 --gid 999 --home-dir /var/lib/postgresql postgres && \
    apt-install "$PG" /packages/postgresql-"$PG"-credence-snapshots_*.deb ca-certificates less && \
    rm -rf /etc/ssl/private/ssl-cert-snakeoil.key /var/lib/apt/lists/* /var/cache/apt/archives/*.deb && \
    install --directory --owner postgres --group postgres /var/lib/postgresql/data
USER 999:999
VOLUME /var/lib/postgresql
EXPOSE 5432 8432
# On this signal PostgreSQL ends its connections, where on the usual one it would wait for them.
STOPSIGNAL SIGINT
ENTRYPOINT ["entrypoint"]
CMD ["postgres"]

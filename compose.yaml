# The ledger's database, the console and a sweep. Set POSTGRES_PASSWORD in a file .env beside this one.
name: credence

x-service: &service
  image: localhost/credence_snapshots
  pull_policy: never
  restart: unless-stopped

x-client: &client
  <<: *service
  init: true
  depends_on:
    db:
      condition: service_healthy

services:
  db:
    <<: *service
    build:
      context: .
      dockerfile: Containerfile
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in the file .env, since there is no default password}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["data:/var/lib/postgresql", "socket:/run/postgresql"]
    shm_size: 256m
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1]
      interval: 2s
      # An upgrade, or recovery after a crash, comes before the server listens.
      start_period: 1h

  # It has no password of its own: each person signs in with their role.
  console:
    <<: *client
    command: [credence-server, console, --listen, "0.0.0.0:8432", --database, host=db dbname=postgres]
    ports: ["127.0.0.1:${CONSOLE_PORT:-8432}:8432"]

  # It connects through the socket, so it goes on when the password is changed.
  sweep:
    <<: *client
    command: [sh, -c, "while true; do psql -Xq -o /dev/null -c 'SELECT credence_sweep()'; sleep ${SWEEP_SECONDS:-10}; done"]
    volumes: ["socket:/run/postgresql"]

volumes:
  data:
  socket:

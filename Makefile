# Builds and installs on any Linux that has the tools in docs/install.md. `pgxn install` runs `make` and `make install`.

PG_CONFIG ?= pg_config
BINDIR ?= /usr/local/bin
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

VERSION := $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' Cargo.toml)
PG = $(shell "$(PG_CONFIG)" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/')
BUILD ?= $(CARGO_TARGET_DIR)/pg$(PG)
SOURCES := Cargo.toml Cargo.lock credence_snapshots.control $(shell find .cargo crates schemas sql src -type f)
RELEASE := $(CARGO_TARGET_DIR)/release
# Debian's /usr/bin/pg_config is a wrapper that follows the newest version installed.
export PGRX_PG_CONFIG_PATH = $(shell "$(PG_CONFIG)" --bindir)/pg_config
export CARGO_TARGET_DIR

.PHONY: all extension install uninstall dist clean server-is-supported
.DELETE_ON_ERROR:
.NOTPARALLEL:

all: extension $(BUILD)/bin/credence-server

extension: $(BUILD)/postgres-version

# The targets are files, so that `sudo make install` after `make` needs no cargo.
$(BUILD)/postgres-version: $(SOURCES) | server-is-supported
	$(CARGO) build --release --locked --no-default-features --features pg$(PG)
	scripts/lib/stage-extension . $(RELEASE)/libcredence_snapshots.so $(PG) $(BUILD)

$(BUILD)/bin/credence-server: $(SOURCES)
	$(CARGO) build --release --locked --package credence_cli --package credence_server
	install -D --strip --target-directory $(@D) $(RELEASE)/credence $(RELEASE)/credence-server

server-is-supported:
	@case "$(PG)" in 15 | 16 | 17 | 18) ;; \
	*) echo "error: set PG_CONFIG to the pg_config of PostgreSQL 15, 16, 17 or 18" >&2 && exit 1 ;; esac

install: all
	scripts/lib/install-build --from $(BUILD) --pg-config "$(PG_CONFIG)" --bindir "$(BINDIR)"

uninstall: server-is-supported
	rm -f "$(DESTDIR)$(shell "$(PG_CONFIG)" --pkglibdir)"/credence_snapshots.so \
	    "$(DESTDIR)$(shell "$(PG_CONFIG)" --sharedir)"/extension/credence_snapshots[.-]* \
	    "$(DESTDIR)$(BINDIR)"/credence "$(DESTDIR)$(BINDIR)"/credence-server

# The zip for PGXN, of the last commit.
dist:
	mkdir -p dist
	git archive --prefix credence_snapshots-$(VERSION)/ --output dist/credence_snapshots-$(VERSION).zip HEAD

clean:
	$(CARGO) clean

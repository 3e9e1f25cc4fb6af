# `make` builds the libraries with cargo. `make install` copies them, the headers and tokenrail.pc.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CARGO ?= cargo
TARGET_DIR ?= $(or $(CARGO_TARGET_DIR),../../target)
BUILT ?= $(TARGET_DIR)/release

SHARED := libtokenrail_c.$(if $(filter Darwin,$(shell uname)),dylib,so)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)

.PHONY: build install install-built

build:
	$(CARGO) build --release --locked --package tokenrail-c --target-dir "$(TARGET_DIR)"

install: build
	$(MAKE) install-built

# Runs no cargo, so it suits `sudo` after a plain `make`.
install-built:
	@case "$(PREFIX)" in /*) ;; *) echo "PREFIX must be an absolute path, not $(PREFIX)" >&2; exit 2 ;; esac
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 include/*.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 "$(BUILT)/libtokenrail_c.a" "$(DESTDIR)$(LIBDIR)"
	install -m 755 "$(BUILT)/$(SHARED)" "$(DESTDIR)$(LIBDIR)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		tokenrail.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/tokenrail.pc"

#!/usr/bin/env bash
# Sets up .venv if it has to, then checks the course, opens it, or runs the tests.
#
#   ./check.sh [ARGS]        fileslab check ARGS
#   ./check.sh learn [ARGS]  fileslab web ARGS
#   ./check.sh test [ARGS]   pytest -n auto ARGS
#
# FILESLAB_EXTRAS=clickhouse,formats,lint adds optional packages, which then stay installed.
# Paths in ARGS are relative to this file's directory. Supports bash 3.2 (macOS) and Git Bash.
set -eu

original_directory=$PWD
CDPATH='' cd -- "$(dirname -- "$0")"
# The inputs of the last complete install. The first line lists its extras.
stamp_file=.venv/receipt
incomplete_marker=.venv/unfinished

print_stderr() { printf '%s\n' "$@" >&2; }

fail() {
  print_stderr "check.sh: $1" "  $2"
  exit 2
}

set_bin_directory() {
  if [ -d .venv/Scripts ]; then bin=.venv/Scripts; else bin=.venv/bin; fi
}

is_recent_python() {
  "$@" -c 'import sys; sys.exit(sys.version_info < (3, 14))' >/dev/null 2>&1
}

create_venv() {
  local name
  for name in python3.15 python3 python py python3.14; do
    is_recent_python "$name" || continue
    rm -rf .venv
    mkdir .venv
    : >"$incomplete_marker"
    "$name" -m venv .venv >&2 || fail "$name could not create a virtual environment" \
      "On Debian and Ubuntu, install python3-venv. Then run this again."
    set_bin_directory
    return
  done
  fail "found no Python 3.14 or newer on PATH" "Install Python 3.15, then run this again."
}

print_install_inputs() {
  pwd -P
  cat pyproject.toml
}

is_installed() {
  case " $installed_extras " in *" $1 "*) return 0 ;; *) return 1 ;; esac
}

is_ready() {
  local extra
  [ ! -e "$incomplete_marker" ] && [ -x "$bin/python" ] && [ -f "$stamp_file" ] || return 1
  for extra in $requested_extras; do is_installed "$extra" || return 1; done
  [ "$(sed 1d "$stamp_file")" = "$(print_install_inputs)" ]
}

# Prints the requested and the installed extras. pip itself only warns about an unknown one.
resolve_extras() {
  "$bin/python" - "$requested_extras" "$installed_extras" <<'END'
import sys, tomllib

requested, installed = (names.split() for names in sys.argv[1:])
try:
    with open("pyproject.toml", "rb") as file:
        known = tomllib.load(file)["project"]["optional-dependencies"]
except tomllib.TOMLDecodeError as error:
    sys.exit(f"check.sh: pyproject.toml is not valid TOML: {error}")
for name in requested:
    if name not in known:
        sys.exit(f"check.sh: FILESLAB_EXTRAS: no extra {name}\n  Choose from {', '.join(known)}.")
print(*(name for name in known if name in requested + installed), end="")
END
}

has_moved() {
  [ -f "$stamp_file" ] && [ "$(sed -n 2p "$stamp_file")" != "$(pwd -P)" ]
}

install_packages() {
  local extras
  if [ -e "$incomplete_marker" ] || has_moved || ! is_recent_python "$bin/python"; then create_venv; fi
  extras=$(resolve_extras) || exit 2
  print_stderr "Installing fileslab[${extras// /,}] into .venv. Later runs skip this."
  trap 'exit 130' INT
  : >"$incomplete_marker"
  if ! "$bin/python" -m pip install -q --disable-pip-version-check -e ".[${extras// /,}]" >&2; then
    # Keep a previously working environment: it can't be recreated without a network.
    if [ -f "$stamp_file" ]; then rm "$incomplete_marker"; fi
    fail "pip could not install the packages" "Fix the error above, then run this again."
  fi
  { echo "$extras" && print_install_inputs; } >"$stamp_file"
  rm "$incomplete_marker"
  trap - INT
  installed_extras=$extras
}

print_hints() {
  local activate=$bin/activate
  [ "$original_directory" = "$PWD" ] || activate=$PWD/$activate
  print_stderr "" "To use the fileslab command itself: source $(printf %q "$activate")"
  if ! is_installed clickhouse || ! is_installed formats; then
    print_stderr "To get optional packages for skipped scripts: FILESLAB_EXTRAS=clickhouse,formats $(printf %q "$0")"
  fi
}

requested_extras="shell $(printf %s "${FILESLAB_EXTRAS:-}" | tr , ' ')"
if [ "${1:-}" = test ]; then requested_extras="$requested_extras test"; fi
if [ "${1:-}" = learn ]; then requested_extras="$requested_extras web"; fi
installed_extras=
if [ -f "$stamp_file" ]; then installed_extras=$(sed -n 1p "$stamp_file"); fi
set_bin_directory
is_ready || install_packages
PATH=$PWD/$bin:$PATH

if [ "${1:-}" = test ]; then
  shift
  exec "$bin/python" -m pytest -n auto ${1+"$@"}
fi
if [ "${1:-}" = learn ]; then
  shift
  exec "$bin/python" -m fileslab web ${1+"$@"}
fi
code=0
"$bin/python" -m fileslab check ${1+"$@"} || code=$?
if [ "$code" -le 1 ]; then print_hints; fi
exit "$code"

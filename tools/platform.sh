#!/usr/bin/env bash
# Runs Python on another build of DuckDB, with this checkout's wheel installed.
#
#   tools/platform.sh windows -m fileslab check          Windows wheels, in a venv under Wine
#   tools/platform.sh arm64 -m fileslab check            Linux aarch64 wheels, under qemu
#   tools/platform.sh windows --extras test -m pytest    the same, with those extras
#   tools/platform.sh windows --venv DIR -m pip list     a virtual environment with only pip
#
# The command runs in the current directory. The tool is for Debian 12 on x86_64. It needs
# micromamba, and root if Wine is missing. All but Wine goes into FILESLAB_CACHE
# (~/.cache/fileslab by default), which can be deleted at any time. A build holds one install,
# so commands that run at the same time must agree on the checkout and the extras.
set -euo pipefail

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
cache=$(realpath -m "${FILESLAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/fileslab}")
wine=/usr/lib/wine/wine64

fail() {
  printf 'platform.sh: %s\n  %s\n' "$1" "$2" >&2
  exit 2
}

# initialize_once DIRECTORY FUNCTION: calls FUNCTION on an empty DIRECTORY, unless an earlier
# call completed.
initialize_once() {
  [ ! -e "$1/.complete" ] || return 0
  echo "platform.sh: setting up $1"
  rm -rf "$1"
  mkdir -p "$1"
  "$2" "$1"
  touch "$1/.complete"
}

install_uv() {
  python3 -m pip install -q --disable-pip-version-check --root-user-action ignore \
    --target "$1" uv==0.14.1
}

uv() { "$cache/uv/bin/uv" --quiet "$@"; }

# Compiled here, because the emulated Python would be slow at it. Bytecode is the same on all builds.
compile_bytecode() {
  if python3 -c "import sys; sys.exit(not sys.version.startswith('$version.'))"; then
    python3 -m compileall -qq -j 0 -x '/(test|tests)/' "$1" || true
  fi
}

# Makes a Python find the installed packages whatever PYTHONPATH a command sets.
link_site_packages() {
  mkdir -p "$1"
  echo "import site, sys; site.addsitedir(sys.prefix + '/$2/site')" >"$1/fileslab-site.pth"
}

# install_python DIRECTORY PLATFORM: installs conda-forge's Python in DIRECTORY/env.
install_python() {
  command -v micromamba >/dev/null || fail "micromamba is not on PATH" \
    "Install it: it fetches conda-forge's Python for other systems."
  CONDA_PKGS_DIRS=$1/mamba/pkgs CONDA_OVERRIDE_GLIBC=2.36 micromamba create --quiet --yes --no-pyc \
    --root-prefix "$1/mamba" --prefix "$1/env" --platform "$2" \
    --override-channels --channel conda-forge "python=$version"
  rm -rf "$1/mamba"
}

# Wine 8 crashes in CopyFile2 and _wmi. Python has fallbacks for both.
print_wine_workarounds() {
  echo 'import _winapi, sys; vars(_winapi).pop("CopyFile2", None); sys.modules["_wmi"] = None'
}

install_windows_python() {
  install_python "$1" win-64
  print_wine_workarounds >"$1/env/Lib/sitecustomize.py"
}

# Debian's Wine has no preloader, so a randomized heap sometimes overlaps an address range that
# Windows reserves, and the process fails to start. This disables ASLR, in child processes too.
wine() { setarch --addr-no-randomize "$wine" "$@"; }

create_wine_prefix() {
  wine wineboot --init
  wine winecfg -v win10
  "${wine%/*}/wineserver" --wait
}

# create_windows_venv DIRECTORY OPTION...: its python.exe is a launcher, which starts the real
# interpreter as a child. The .pth file also applies to a command that has its own sitecustomize.
create_windows_venv() {
  run_in_wine "$build_directory/python/env/python.exe" -m venv "${@:2}" "Z:$1"
  print_wine_workarounds >"$1/Lib/site-packages/wine.pth"
}

create_shared_windows_venv() {
  create_windows_venv "$1" --without-pip
  link_site_packages "$1/Lib/site-packages" ..
}

prepare_windows() {
  target=x86_64-pc-windows-msvc
  if [ ! -x "$wine" ]; then
    [ "$(id -u)" = 0 ] || fail "Wine is missing" "Install it: sudo apt-get install wine wine64"
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends wine wine64 >/dev/null
  fi
  export WINEPREFIX=$build_directory/wine WINEDEBUG=-all
  export WINEPATH="Z:$build_directory/python/env;Z:$build_directory/python/env/Library/bin"
  # With these switched off, Wine does not fetch Mono and Gecko, edit the desktop's menus, or
  # wait in its debugger after a crash.
  export WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe='
  # Wine reads file names in the locale's encoding.
  export LC_ALL=C.UTF-8
  initialize_once "$build_directory/python" install_windows_python
  initialize_once "$WINEPREFIX" create_wine_prefix 9>&-
  if [ -n "$venv" ]; then
    initialize_once "$venv" create_windows_venv 9>&-
  else
    initialize_once "$build_directory/venv" create_shared_windows_venv 9>&-
  fi
}

run_windows() { run_in_wine "${venv:-$build_directory/venv}/Scripts/python.exe" "$@"; }

run_in_wine() {
  # Started here, Wine's background services do not hold the caller's pipes open.
  wine cmd /c exit </dev/null >/dev/null 2>&1
  # Python can't start under Wine 8 if a standard stream is a regular file.
  if [ -f /dev/stdin ]; then exec < <(cat); fi
  # Not a pipeline, which would wait for the command's orphaned processes.
  wine "$@" 2> >(cat >&2) > >(cat)
}

# Runs apt with its state in $PWD, to fetch arm64 packages without modifying the system.
run_isolated_apt() {
  apt-get -qq -o "Dir::State=$PWD" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD" \
    -o APT::Architecture=arm64 -o APT::Architectures=arm64,amd64 \
    -o "APT::Sandbox::User=$(id -un)" "$@"
}

# Debian supplies the C and C++ libraries, and qemu.
install_arm64_python() (
  install_python "$1" linux-aarch64
  mkdir -p "$1"/apt/{lists,archives}/partial
  cd "$1/apt"
  touch status
  run_isolated_apt update
  run_isolated_apt install --download-only --no-install-recommends libstdc++6
  run_isolated_apt download qemu-user-static:amd64
  for package in archives/*.deb; do dpkg-deb --extract "$package" "$1/root"; done
  dpkg-deb --extract qemu-user-static_*.deb qemu
  mv qemu/usr/bin/qemu-aarch64-static "$1/qemu"
  cd "$1"
  rm -rf apt
  link_site_packages "env/lib/python$version/site-packages" ../..
  compile_bytecode "env/lib/python$version"
  # With this launcher as argv[0] it is sys.executable too, so child Pythons need no binfmt_misc.
  cat >python <<END
#!/bin/sh
here=\${0%/*}
export PYTHONHOME="\$here/env"
exec "\$here/qemu" -L "\$here/root" -0 "\$0" "\$PYTHONHOME/bin/python$version" "\$@"
END
  chmod +x python
)

prepare_arm64() {
  target=aarch64-manylinux_2_28
  initialize_once "$build_directory/python" install_arm64_python
}

run_arm64() { exec "$build_directory/python/python" "$@"; }

# The wheel is reproducible, so its checksum tells whether the checkout has changed.
install_wheel() {
  local wheel stamp
  rm -rf "$build_directory/dist"
  uv build --wheel --python python3 --out-dir "$build_directory/dist" "$checkout"
  wheel=$(echo "$build_directory"/dist/*.whl)
  stamp="$(sha256sum <"$wheel") $extras"
  [ "$(cat "$build_directory/site/.receipt" 2>/dev/null)" != "$stamp" ] || return 0
  rm -rf "$build_directory/site"
  # The tests install wheels, so pip comes too.
  uv pip install --python python3 --target "$build_directory/site" --link-mode copy --only-binary :all: \
    --python-platform "$target" --python-version "$version" "$wheel${extras:+[$extras]}" pip
  compile_bytecode "$build_directory/site"
  echo "$stamp" >"$build_directory/site/.receipt"
}

build=${1:-}
case $build in
# The newest Python that conda-forge has for each.
windows) version=3.14 ;;
arm64) version=3.15 ;;
*) fail "expected the build windows or arm64, got '$build'" "Usage: tools/platform.sh windows|arm64 [--extras A,B] PYTHON-ARGS..." ;;
esac
shift
extras=
if [ "${1:-}" = --extras ]; then
  [ $# -ge 2 ] || fail "--extras needs a value" "For example: --extras test"
  extras=$2
  shift 2
fi
venv=
if [ "$build ${1:-}" = "windows --venv" ]; then
  [ $# -ge 2 ] || fail "--venv needs a directory" "For example: --venv /tmp/windows-venv"
  venv=$(realpath -m "$2")
  if [ -e "$venv" ] && [ ! -e "$venv/.complete" ]; then
    fail "$venv exists, and --venv did not create it" "Pass a path that does not exist."
  fi
  shift 2
fi
if [ "$(uname -sm)" != "Linux x86_64" ] || ! command -v apt-get >/dev/null; then
  fail "this is not Debian on x86_64" "Elsewhere, the GitHub workflow checks the other builds."
fi

build_directory=$cache/$build-$version
mkdir -p "$build_directory"
{
  flock 9
  initialize_once "$cache/uv" install_uv
  "prepare_$build"
  [ -n "$venv" ] || install_wheel
} 9>"$cache/lock" </dev/null >&2
"run_$build" "$@"

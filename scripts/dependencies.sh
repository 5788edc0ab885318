# shellcheck shell=bash
# Finds what is missing and installs it. Sourced by ./dev, which sets $root.
#
# A need is "KIND:WHAT:PACKAGE". It is tested by looking for the thing, not the package, so a tool from pip, conda or
# /usr/local counts, and nothing touches the network while nothing is missing.

build_needs=(
  command:g++:g++
  command:cmake:cmake
  command:ninja:ninja-build
  command:make:make # Plain `cmake` picks it, as for the examples and a new plugin.
  header:boost/dll/shared_library.hpp:libboost-dev
  header:yaml-cpp/yaml.h:libyaml-cpp-dev
  header:CLI/CLI.hpp:libcli11-dev
  header:fmt/core.h:libfmt-dev
  header:nlohmann/json.hpp:nlohmann-json3-dev
  library:libopenblas.so:libopenblas-dev
)
test_needs=(header:gtest/gtest.h:libgtest-dev header:gmock/gmock.h:libgmock-dev command:python3:python3)
# Without these some tests report as skipped.
optional_test_needs=(
  command:pkg-config:pkg-config
  command:dpkg-shlibdeps:dpkg-dev
  command:file:file
  library:blas/xblat3s:libblas-test
  library:libscalapack-openmpi.so:libscalapack-openmpi-dev
  command:mpirun:openmpi-bin
  python_header:Python.h:python3-dev
)
# On Ubuntu this browser is a snap, which apt-get cannot be relied on to install.
if grep -qx ID=debian /etc/os-release 2>/dev/null; then optional_test_needs+=(command:chromium:chromium); fi
lint_needs=(
  command:git:git
  command:python3:python3
  command:clang-format:clang-format
  command:clang-tidy-22:clang-tidy-22
  command:shellcheck:shellcheck
)
# Python needs are "MODULE:REQUIREMENT". They go into an environment of the checkout's own.
python_test_needs=(numpy:numpy scipy:scipy threadpoolctl:threadpoolctl hypothesis:hypothesis pytest:pytest
  "nanobind:nanobind>=2.5,<3" "scikit_build_core:scikit-build-core>=0.11")
python_lint_needs=(ruff:ruff==0.14.0 mypy:mypy==1.18.2 numpy:numpy)

python_environment=${root:?}/.cache/venv
python=$(command -v "$python_environment/bin/python" || command -v python3 || echo python3)

say() { echo "dev: $*" >&2; }
fail() {
  say "$*"
  exit 3
}

has_command() { command -v "$1" >/dev/null; }
has_header() { printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${CXX:-g++}" -E -x c++ - &>/dev/null; }
has_library() { [[ $("${CXX:-g++}" -print-file-name="$1" 2>/dev/null) == /* ]]; }
has_python_header() { [[ -f $("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/$1 ]]; }
has_module() { "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$1"; }

# Installs the system packages of the needs that are not met. Returns 1 if it cannot.
install_packages() {
  local need kind what package missing=() as_root=()
  for need in "$@"; do
    IFS=: read -r kind what package <<<"$need"
    "has_$kind" "$what" 2>/dev/null || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return 0; fi

  say "installing ${missing[*]}"
  if ((EUID != 0)); then as_root=(sudo); fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=1
    -o Acquire::http::Timeout=20 -o DPkg::Lock::Timeout=120)
  if has_command apt-get; then
    # One unreachable source fails the update, though the others may have all that is needed.
    "${apt[@]}" update >&2 || true
    if "${apt[@]}" install --no-install-recommends "${missing[@]}" >&2; then return 0; fi
  fi
  say "could not install these Debian packages: ${missing[*]}"
  return 1
}

install_python_modules() {
  local need missing=()
  for need in "$@"; do
    has_module "${need%%:*}" || missing+=("${need#*:}")
  done
  if ((${#missing[@]} == 0)); then return 0; fi

  if [[ $python != "$python_environment"/* ]]; then
    install_packages module:ensurepip:python3-venv || return 1
    "$python" -m venv --system-site-packages "$python_environment" >&2 || return 1
    python=$python_environment/bin/python
    install_python_modules "$@"
    return
  fi
  say "installing ${missing[*]} into $python_environment"
  "$python" -m pip install --quiet --disable-pip-version-check --no-compile --retries 1 "${missing[@]}" >&2
}

require() { "$@" || fail "install what is missing with your package manager, then try again"; }

# CI must run every test, so there nothing is optional.
prefer() {
  if [[ -n ${CI:-} ]]; then require "$@"; else "$@" || say "the tests that need them will be skipped"; fi
}

install_build_dependencies() { require install_packages "${build_needs[@]}"; }

install_test_dependencies() {
  require install_packages "${build_needs[@]}" "${test_needs[@]}"
  prefer install_packages "${optional_test_needs[@]}"
  prefer install_python_modules "${python_test_needs[@]}"
}

install_lint_dependencies() {
  require install_packages "${lint_needs[@]}"
  require install_python_modules "${python_lint_needs[@]}"
}

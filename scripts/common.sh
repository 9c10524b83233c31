# Sourced by the other scripts. Leaves the repository's root as the directory.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Downloads and caches outlive a checkout.
export RLX_CACHE_DIR=${RLX_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rlx}

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

# Installs those of the Debian packages that are missing. Only on Debian 12.
install_packages() {
  is_debian_12 || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes .venv have a dependency group of pyproject.toml, and puts it on PATH.
use_python_group() {
  local stamp=.venv/.group-$1
  if ! cmp -s pyproject.toml "$stamp"; then
    install_packages python3 python3-dev python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
      die "Python 3.11 or later is needed"
    say "installing the Python packages of the group '$1' into .venv"
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    [[ -x .venv/bin/uv ]] || .venv/bin/pip install --quiet 'pip>=25.1' uv
    # uv links from its cache, where pip would unpack gigabytes of PyTorch. But it
    # reads none of pip's settings, so pip is the way out.
    .venv/bin/uv pip install --quiet --system-certs --python .venv/bin/python --group "$1" ||
      .venv/bin/pip install --quiet --group "$1"
    cp pyproject.toml "$stamp"
  fi
  export PATH=$PWD/.venv/bin:$PATH
}

# Builds the preset `asan` or `tsan`, and sets what its programs need to run.
build_sanitized() {
  scripts/build all
  use_python_group test
  command -v clang++-22 >/dev/null || die "the sanitizers need Clang 22"
  CC=clang-22 CXX=clang++-22 cmake --preset "$1" >/dev/null
  cmake --build --preset "$1"
  # LLVM's headers poison memory that its libraries, built without ASan, hand out.
  export ASAN_OPTIONS=allow_user_poisoning=0 UBSAN_OPTIONS=print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$PWD/test/leaks.supp:print_suppressions=0
  ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-22)
  export ASAN_SYMBOLIZER_PATH
}

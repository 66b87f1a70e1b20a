# shellcheck shell=bash
# Sourced by the other scripts. `set_up EXTRA` leaves the project installed in $venv, and writes only to stderr.

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
# Without byte code, each start of chartlint spends a second on compiling it.
unset PYTHONDONTWRITEBYTECODE

fail() {
  echo "error: $*" >&2
  exit 2
}

find_python() {
  local name
  for name in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
    if "$name" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  fail "chartlint needs Python 3.11 or newer; install it, or set PYTHON to its path"
}

# What an install depends on. The checkout's path counts because a virtual environment cannot be moved.
fingerprint() {
  printf '%s\n%s\n' "$root" "$(<"$root/pyproject.toml")"
}

is_current() {
  [[ -x $venv/bin/python && -f $venv/$1.stamp && $(<"$venv/$1.stamp") == "$(fingerprint)" ]]
}

install_project() {
  local python
  python=$(find_python)
  # Runs that start together take turns. macOS has no flock command, and the lock outlives this call on descriptor 9.
  "$python" -I -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
  if is_current "$1"; then return; fi

  echo "Setting up $venv"
  if ! "$venv/bin/pip" --version >/dev/null 2>&1; then
    "$python" -I -m venv --clear "$venv" ||
      fail "$python cannot make a virtual environment; on Debian and Ubuntu, install python3-venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check --editable "${root}[$1]" ||
    fail "pip could not install chartlint; see its message above"
  # Both extras include tools.
  fingerprint | tee "$venv/tools.stamp" >"$venv/$1.stamp"
}

set_up() {
  # Standard input and output belong to the command that follows.
  is_current "$1" || install_project "$1" </dev/null >&2 9<"$root/scripts/setup.sh"
}

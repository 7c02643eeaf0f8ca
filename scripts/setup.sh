# Shared by scripts/run and scripts/test: install what is missing, saying so first.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

# Arguments: the packages' Debian names, which are the same elsewhere for those that the product needs.
install_packages() {
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  if [ -n "$sudo" ] && ! has sudo && ! has brew; then
    say "These are missing, and there is no sudo. Have root install them, then run this again: $*"
    return 1
  fi
  say "Installing with the system's package manager: $*"
  if has apt-get; then
    $sudo apt-get update -qq && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  elif has dnf; then $sudo dnf install -y "$@"
  elif has pacman; then $sudo pacman -S --needed --noconfirm "$@"
  elif has zypper; then $sudo zypper install -y "$@"
  elif has apk; then $sudo apk add "$@"
  elif has brew; then brew install "$@"
  else say "No known package manager. Install them yourself, then run this again." && return 1
  fi >&2
}

# Arguments: COMMAND:PACKAGE pairs.
need() {
  local pair missing=
  for pair in "$@"; do has "${pair%%:*}" || missing="$missing ${pair#*:}"; done
  # shellcheck disable=SC2086
  [ -z "$missing" ] || install_packages $missing
}

# Arguments: Debian packages.
need_debian() {
  local package missing=
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
  done
  # shellcheck disable=SC2086
  [ -z "$missing" ] || install_packages $missing
}

need_sandbox() {
  need git:git
  [ "$(uname)" != Linux ] || need bwrap:bubblewrap socat:socat
}

find_uv() {
  uv=$(command -v uv || echo "$root/.tools/bin/uv")
  [ ! -x "$uv" ] || return 0
  say "Installing uv into $root/.tools"
  if ! python3 -m pip --version >/dev/null 2>&1 ||
    ! PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target "$root/.tools" uv >&2; then
    need curl:curl
    ! has apt-get || need_debian ca-certificates
    curl -LsSf https://astral.sh/uv/install.sh | env UV_UNMANAGED_INSTALL="$root/.tools/bin" sh >&2
  fi
}

# Arguments: a name for this set of packages, then what to give `uv pip install`.
install_python() {
  local stamp=$venv/.installed-$1 wanted
  shift
  wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)$root
  [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
  find_uv
  say "Installing Shiftboss and its libraries into $venv"
  (
    cd "$root" || exit
    [ -x "$venv/bin/python" ] || "$uv" venv --quiet --python '>=3.11' "$venv"
    "$uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" -c constraints.txt "$@"
  )
  echo "$wanted" >"$stamp"
}

# Installs the programs that the live suite runs, and puts them on PATH. Source it from bash.
# The agent apps are not here: the suite installs its pinned versions of them itself.

debian_packages=(bubblewrap gh iproute2 zsh)

if ! dpkg -s "${debian_packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${debian_packages[@]}"
fi

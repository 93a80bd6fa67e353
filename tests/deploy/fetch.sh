#!/usr/bin/env bash
# Puts promtool, which conda-forge lacks, into a folder. Use `./dev cluster`.
set -euo pipefail

bin=$1
if type -P promtool >/dev/null; then exit; fi
# shellcheck source=/dev/null
if ! source /etc/os-release || [[ $ID != debian ]]; then
  echo "cluster: promtool comes from Debian's mirror; on another system, put it on PATH" >&2
  exit
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# apt asks this system's mirror with lists of its own, so it installs nothing and needs no root.
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
  -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
package=promtool
if [[ $VERSION_CODENAME == bookworm ]]; then package=prometheus; fi
"${apt[@]}" download "$package"
dpkg-deb --extract "$package"_*.deb package
install package/usr/bin/promtool "$bin"

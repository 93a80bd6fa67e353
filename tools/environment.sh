# shellcheck shell=bash
# Creates, updates and activates a conda environment. Sourced by ./dev.

MICROMAMBA_VERSION=2.3.3-0
MICROMAMBA_RELEASES=https://github.com/mamba-org/micromamba-releases/releases/download

say() {
  printf 'dev: %s\n' "$*" >&2
}

die() {
  say "$@"
  exit 1
}

download() {
  local url=$1 file=$2
  if type -P curl >/dev/null; then
    curl --fail --location --silent --show-error --retry 2 --output "$file" "$url"
  elif type -P wget >/dev/null; then
    wget --quiet --tries=3 --output-document="$file" "$url"
  else
    die "install curl or wget, or put micromamba, mamba or conda on PATH"
  fi || die "could not download $url"
}

# A subshell, so that the trap ends with it. The program gets its name only once it is checked.
fetch_micromamba() (
  program=$1
  case "$(uname -sm)" in
    "Linux x86_64") asset=micromamba-linux-64 ;;
    "Linux aarch64") asset=micromamba-linux-aarch64 ;;
    *) die "Sluice builds on Linux, x86_64 or aarch64; this is $(uname -sm)" ;;
  esac
  url=${SLUICE_MICROMAMBA_RELEASES:-$MICROMAMBA_RELEASES}/$MICROMAMBA_VERSION/$asset
  say "found no micromamba, mamba or conda; fetching $url"

  mkdir -p "$(dirname "$program")"
  scratch=$(mktemp -d "$program.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  download "$url" "$scratch/program"
  download "$url.sha256" "$scratch/checksum"
  expected=$(head -c 64 "$scratch/checksum")
  actual=$(sha256sum <"$scratch/program" | head -c 64)
  [[ $actual == "$expected" ]] || die "$url has the checksum $actual, but should have $expected"
  chmod +x "$scratch/program"
  mv "$scratch/program" "$program"
)

install_packages() {
  local root=$1 prefix=$2 file=$3 name manager action=create
  for name in micromamba mamba conda; do
    if manager=$(type -P "$name"); then break; fi
  done
  if [[ -z $manager ]]; then
    manager=$root/.tools/micromamba-$MICROMAMBA_VERSION/micromamba
    [[ -x $manager ]] || fetch_micromamba "$manager"
    local -x MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$root/.tools/mamba}
  fi
  if [[ -d $prefix/conda-meta ]]; then action=update; fi

  say "running ${manager##*/} to $action the environment in $prefix"
  # Not every version of `env` takes --yes. Standard input and output belong to `./dev run`.
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$manager" env "$action" --prefix "$prefix" --file "$file" </dev/null >&2 ||
    die "${manager##*/} could not $action the environment"
}

# What each manager's own `activate` does, without needing one of them or a home folder.
activate() {
  local prefix=$1 script
  export PATH=$prefix/bin:$PATH
  if [[ ${CONDA_PREFIX:-} == "$prefix" ]]; then return; fi
  export CONDA_PREFIX=$prefix
  set +euo pipefail # The packages' scripts are not written for these.
  for script in "$prefix"/etc/conda/activate.d/*.sh; do
    # shellcheck source=/dev/null
    if [[ -f $script ]]; then source "$script" </dev/null >&2; fi
  done
  set -euo pipefail
}

# Activates the environment in the folder `prefix`, once that is as `file` describes it.
enter_environment() {
  local root=$1 prefix file=$3 stamp
  prefix=$(realpath -m "$2")
  stamp=$prefix/.sluice-environment.yml # What the environment was last made from.
  if [[ ! -f $stamp || $(<"$stamp") != "$(<"$file")" ]]; then
    install_packages "$root" "$prefix" "$file"
    cp "$file" "$stamp"
  fi
  activate "$prefix"
}

#!/usr/bin/env bash
# Runs every linter, also after one has failed, on the given files or on all. Use `./dev lint`.
set -euo pipefail
shopt -s extglob lastpipe

git ls-files -z --cached --others --exclude-standard -- "$@" | mapfile -d '' files
if ((${#files[@]} == 0)); then
  echo "lint: found no files to check" >&2
  exit 1
fi
failed=()

# check PATTERN COMMAND...: runs the command on the files that match, if any.
check() {
  local pattern=$1 file matches=()
  shift
  for file in "${files[@]}"; do
    # shellcheck disable=SC2053 # It is meant as a pattern.
    if [[ -f $file && $file == $pattern ]]; then matches+=("$file"); fi
  done
  if ((${#matches[@]} == 0)); then return; fi
  echo "lint: $*"
  "$@" "${matches[@]}" || failed+=("$*")
}

# buf takes a module, not files.
buf_on_module() {
  buf lint proto && buf format --diff --exit-code proto
}

buf_against_release() {
  buf breaking proto --against tests/release/proto
}

check '*.@(cpp|h|cu|cuh)' clang-format --dry-run --Werror
check '*.py' ruff check
check '*.py' ruff format --diff
check '!(tests/*).py' mypy --strict
check '@(dev|.ci/run|*.sh)' shellcheck --external-sources
check 'proto/*.@(proto|yaml)' buf_on_module
check '?(tests/release/)proto/*.@(proto|yaml)' buf_against_release
check '*.@(cpp|cu)' python tools/tidy.py build

if ((${#failed[@]} > 0)); then
  printf 'lint: FAILED: %s\n' "${failed[@]}" >&2
  exit 1
fi
echo "lint: passed"

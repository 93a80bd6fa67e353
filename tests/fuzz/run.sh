#!/usr/bin/env bash
# Builds the fuzzer and runs one target for some seconds. Use `./dev fuzz`.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
build=$root/build-fuzz
target=$1 seconds=$2
seeds=$build/tests/fuzz/seeds

(cd "$root" && cmake --preset fuzz --log-level=WARNING && cmake --build --preset fuzz)
if [[ ! -d $seeds/$target ]]; then
  echo "fuzz: unknown target '$target'; choose from: $(cd "$seeds" && echo *)" >&2
  exit 2
fi

# Inputs are small, so one that needs much time or memory has found a fault.
mkdir -p "$build/corpus/$target"
UBSAN_OPTIONS=print_stacktrace=1 exec "$build/tests/bin/sluice-fuzz" --target="$target" \
  -max_total_time="$seconds" -max_len=8192 -timeout=10 -malloc_limit_mb=128 -print_final_stats=1 \
  -artifact_prefix="$build/$target-" "$build/corpus/$target" "$seeds/$target" "${@:3}"

#!/usr/bin/env bash
# The install tests need the package registry, and all others get only loopback. The two share the time.
set -euo pipefail
trap wait EXIT

vitest run --project install &
install=$!
scripts/offline.sh vitest run --project agents --project local --project fast
wait $install

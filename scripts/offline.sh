#!/bin/sh
# Runs a command in a network namespace that has only loopback, so that no agent CLI under test can reach a provider.
# Where there are no namespaces the command runs as it is, and the suites that need one skip themselves.
PATH="$PATH:/usr/sbin:/sbin"
if [ "$(id -u)" = 0 ]; then flags="--net"; else flags="--net --map-current-user --keep-caps"; fi
unshare $flags ip link set lo up 2>/dev/null || exec "$@"
exec unshare $flags sh -c 'ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' offline "$@"

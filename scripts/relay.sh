#!/bin/bash
# relay.sh gate|report [REPLY]
# Passes one hook from stdin to the Belay that runs this job, and prints its answer. It is bash alone, since starting
# Node or curl for every call would cost several times as much.
# With no answer, a gate fails closed: it prints REPLY if given, or else exits 2. A report never breaks the agent.
export LC_ALL=C
body=$(cat)
if { exec 3<>"/dev/tcp/127.0.0.1/${BELAY_URL##*:}"; } 2>/dev/null; then
  trap '' PIPE
  printf 'POST /v1/events HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Length: %s\r\n\r\n%s' "$BELAY_TOKEN" "${#body}" "$body" >&3 2>/dev/null
  IFS= read -rd '' response <&3 2>/dev/null
fi
if [[ $response == "HTTP/1.1 200 "*"}" ]]; then
  printf '%s' "${response#*$'\r\n\r\n'}"
elif [ "$1" != gate ]; then
  printf '{}'
elif [ -n "$2" ]; then
  printf '%s' "$2"
else
  echo "Belay did not answer, so this call is denied. Stop, and end your turn." >&2
  exit 2
fi

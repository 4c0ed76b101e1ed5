#!/bin/bash
# Passes one hook from stdin to its supervisor, and prints the answer. It is bash alone, since starting Node or curl for
# every call would cost several times as much.
#
# relay.sh gate|report [REPLY]
#   For an agent that Belay launched. With no answer, a gate fails closed: it prints REPLY if given, or else exits 2.
#   A report never breaks the agent.
# relay.sh installed PID NODE BELAY hook AGENT [--report]
#   For an agent that a person started, whose process is PID. With no answer, it runs that `belay hook` command, which
#   starts a supervisor.

# Most hooks are short, and are read without starting a process. The bash of macOS has no `-N`.
body=
if ((BASH_VERSINFO[0] < 4)) || LC_ALL=C read -r -N 16384 body; then
  body+=$(PATH=$PATH:/usr/bin:/bin exec cat)
fi

# post PORT TOKEN PATH BODY [OPTION OF READ...] sets $response, and succeeds if that is a whole answer.
post() {
  local LC_ALL=C
  response=
  {
    printf 'POST %s HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Length: %s\r\n\r\n%s' "$3" "$2" "${#4}" "$4" >&3
    IFS= read -r -d '' "${@:5}" response <&3
  } 2>/dev/null 3<>"/dev/tcp/127.0.0.1/$1"
  [[ $response == "HTTP/1.1 200 "*"}" ]]
}

answer() {
  printf '%s' "${response#*$'\r\n\r\n'}"
  exit 0
}

# A supervisor that dies while it is written to must not end this script.
trap : PIPE

if [ "$1" != installed ]; then
  post "${BELAY_URL##*:}" "$BELAY_TOKEN" /v1/events "$body" && answer
  if [ "$1" != gate ]; then
    printf '{}'
  elif [ -n "$2" ]; then
    printf '%s' "$2"
  else
    echo "Belay did not answer, so this call is denied. Stop, and end your turn." >&2
    exit 2
  fi
  exit 0
fi

# The process that launched this agent already guards it. Its answer to this is `{}`.
[[ $BELAY_URL == http://127.0.0.1:* ]] && post "${BELAY_URL##*:}" "$BELAY_TOKEN" /v1/ping '{}' -t 2 && answer

# Only the supervisor knows the proof. Another program may have its port by now.
post_to_supervisor() {
  post "$port" "$token" "$@" && [[ $response == *"belay-proof: $proof"* ]]
}

# See src/host/supervisor-address.ts. The ping comes first, so that such a program is shown no hook.
address=${BELAY_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/belay}/agents/supervisors/$6-$2
if [ -O "$address" ] && read -r port token proof folder <"$address" && [ "$folder" = "${0%/*}" ]; then
  post_to_supervisor /v1/ping '{}' -t 2 && post_to_supervisor /v1/events "$body" && answer
fi
printf '%s' "$body" 2>/dev/null | "${@:3}"

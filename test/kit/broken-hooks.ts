// Ways in which the hooks of a launched agent could fail. Each puts a script first on the project's PATH, which
// leaves the file `../broken` as a sign that it has struck.
import { chmodSync } from "node:fs";

function shadow(project, program, script) {
  const file = `../broken-bin/${program}`;
  project.write(file, `#!/bin/bash\n${script}\n`);
  chmodSync(project.path(file), 0o755);
  project.env.PATH = `${project.path("../broken-bin")}:${project.env.PATH}`;
}

/** Runs `lines` in place of Belay's relay, which an agent starts as `bash relay.sh`. */
function shadowRelay(project, lines) {
  shadow(project, "bash", `[[ $1 == */relay.sh ]] || exec /bin/bash "$@"\n${lines}`);
}

/** The agent starts without what should guard it: Claude Code's settings, OpenCode's plugin, or else the relay. */
export function dropHooks(project, agent) {
  const sign = `touch '${project.path("../broken")}'`;
  const removal = {
    claude: `for word; do [[ $word == */settings.json ]] && echo {} > "$word" && ${sign}; done`,
    opencode: `rm "$TMPDIR"/belay-*/belay.js && ${sign}`,
  }[agent];
  if (removal) shadow(project, agent, `${removal}\nexec '${project.path(`../bin/${agent}`)}' "$@"`);
  else shadowRelay(project, `${sign}; exec /bin/bash "$1.missing"`);
}

/** The relay crashes, hangs or is late at the first hook that has this text. */
export function breakRelay(project, text, fault) {
  const sign = project.path("../broken");
  const failure = { crash: "kill -KILL $$", hang: "exec sleep 600", late: "sleep 2" }[fault];
  shadowRelay(
    project,
    `hook=$(cat)
if [[ $hook == *'${text}'* && ! -e '${sign}' ]]; then touch '${sign}'; ${failure}; fi
exec /bin/bash "$@" <<< "$hook"`,
  );
}

// Belay's plugin for OpenCode. It passes each hook to a command, and obeys the reply. A call that gets no reply is denied.
// Belay writes a copy of this file that ends with the export of `connect(settings)`.
import { spawn } from "node:child_process";

const NO_ANSWER = "Belay did not answer, so this is denied. Stop, and end your turn.";

/** Runs the command of a hook, and gives its reply. */
function ask(command, payload) {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", command]);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
    child.on("error", reject).on("close", (code) => {
      if (code === 0 && output.stdout.startsWith("{")) resolve(output.stdout);
      else reject(new Error(output.stderr.trim() || NO_ANSWER));
    });
  }).then(JSON.parse);
}

/** The events that tell Belay what no hook does: a reply's tokens and words, a call that failed, and an error. */
function isNews({ type, properties: { info, part } }) {
  if (type === "message.updated") return info.role === "assistant" && info.finish !== undefined;
  if (type === "message.part.updated") return isFailedCall(part) || (part.type === "text" && part.time?.end);
  return type === "session.error";
}

function isFailedCall(part) {
  return part?.type === "tool" && part.state.status === "error";
}

/** `settings` has `handlers`, with a `command` for each hook. A launch adds `launch`, which is what it took away. */
// biome-ignore lint/correctness/noUnusedVariables: Belay adds the line that calls it.
function connect({ handlers, launch }) {
  return async ({ client, directory, worktree }) => {
    const lineages = new Map();
    /** The events that go with the next hook of their conversation. */
    let unsent = [];
    /** No hook may overtake a change of status, for which OpenCode itself does not wait. */
    let statusSent = Promise.resolve();
    let servers = [];

    /** The ids of the sessions from the main one down to this one. */
    async function lineageOf(id) {
      if (lineages.has(id)) return lineages.get(id);
      const { parentID } = (await client.session.get({ path: { id } })).data;
      lineages.set(id, [...(parentID ? await lineageOf(parentID) : []), id]);
      return lineages.get(id);
    }

    async function send(hook, session, input, output) {
      const lineage = await lineageOf(session);
      const [main] = lineage;
      const events = unsent.filter((event) => event.lineage[0] === main);
      unsent = unsent.filter((event) => event.lineage[0] !== main);
      const origin = { hook_event_name: hook, session_id: main, cwd: directory, worktree, lineage, servers };
      const reply = await ask(handlers[hook].command, { ...origin, events, input, output });
      if (reply.notice) client.tui.showToast({ body: { message: reply.notice, variant: "warning" } }).catch(() => {});
      if (reply.abort) client.session.abort({ path: { id: main } }).catch(() => {});
      return reply;
    }

    /** OpenCode denies what a hook has thrown at, and shows the model the message. */
    async function gate(...hook) {
      await statusSent;
      const reply = await send(...hook);
      if (reply.error !== undefined) throw new Error(reply.error);
      return reply;
    }

    function report(...hook) {
      return statusSent.then(() => send(...hook)).catch(() => ({}));
    }

    return {
      async config(config) {
        servers = Object.keys(config.mcp ?? {});
        if (launch) config.enabled_providers = launch.providers;
      },
      async event({ event }) {
        const { sessionID, status } = event.properties ?? {};
        if (!sessionID) return;
        if (event.type === "session.status" && status.type !== "busy")
          statusSent = report(event.type, sessionID, event.properties);
        // Each session has had a `chat.message` by the time that it has news.
        else if (lineages.has(sessionID) && isNews(event)) unsent.push({ ...event, lineage: lineages.get(sessionID) });
      },
      async "chat.message"(input, output) {
        const parts = output.parts.filter(({ type }) => type === "text");
        await report("chat.message", input.sessionID, input, { parts });
      },
      async "experimental.chat.messages.transform"(_, { messages }) {
        const failed = messages.at(-1)?.parts.findLast(isFailedCall);
        if (!failed) return;
        const { append } = await report("experimental.chat.messages.transform", failed.sessionID);
        if (append) failed.state.error += `\n\n${append}`;
      },
      async "chat.params"({ sessionID }) {
        await gate("chat.params", sessionID);
      },
      async "tool.execute.before"(input, output) {
        const { args } = await gate("tool.execute.before", input.sessionID, input, output);
        // OpenCode would not notice a new object in its place.
        if (args) Object.assign(output.args, args);
      },
      async "tool.execute.after"(input, output) {
        const { attachments: _pictures, ...result } = output ?? {};
        const { append } = await report("tool.execute.after", input.sessionID, input, result);
        if (!append || !output) return;
        if (Array.isArray(output.content)) output.content.push({ type: "text", text: append });
        else output.output += `\n\n${append}`;
      },
      async "shell.env"({ sessionID }, { env }) {
        // By this, Belay knows the agent's processes once they have outlived their shell.
        const mark = sessionID && { BELAY_CONVERSATION: lineages.get(sessionID)?.[0] ?? sessionID };
        Object.assign(env, launch ? { OPENCODE_CONFIG_CONTENT: launch.content } : mark);
      },
      dispose: () => statusSent,
    };
  };
}

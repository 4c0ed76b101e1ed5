import { read, writeSync } from "node:fs";
import { AGENTS } from "../agents/index.ts";
import type { InstalledHookEvent, InstalledHooks } from "../agents/installed-hooks.ts";
import { BelayError, explainSystemError, hasCode, messageOf } from "../core/errors.ts";
import { type JsonObject, parseObject } from "../core/json.ts";
import { refuseTooDeep } from "../core/json-depth.ts";
import { AgentRegistry } from "../host/bindings.ts";
import { handleByHandHook } from "../supervisor/runners/by-hand/hook.ts";
import { openRuntime } from "../supervisor/runtime.ts";

const MAX_INPUT_BYTES = 32 * 1024 * 1024;
/** An agent must not hang on a hook that has nobody to wait for. */
const DEADLINE_MS = 50_000;
const STORE_PATIENCE_MS = 3000;

/** `belay hook AGENT [--report]`. It always answers in that CLI's format, and exits 0. */
async function main([, name = "", ...flags]: readonly string[]): Promise<void> {
  const installedHooks = await (Object.hasOwn(AGENTS, name) ? AGENTS[name]?.installedHooks?.() : undefined);
  if (!installedHooks) {
    writeSync(2, `belay: There is no hook for \`${name}\`. Run \`belay hooks install\` again.\n`);
    process.exit(2);
  }
  let hook: InstalledHookEvent | undefined;
  const fail = (error: unknown): never =>
    answer(refusal(installedHooks, hook, flags.includes("--report"), messageOf(explainSystemError(error))));
  process.on("uncaughtException", fail);
  const deadline = setTimeout(() => fail(new Error("It ran out of time. Try again.")), DEADLINE_MS);
  try {
    const payload = await readPayload();
    // The process that launched this agent already guards it.
    if (process.env.BELAY_URL && (await isLaunched())) answer({});
    hook = installedHooks.read(payload);
    // Only a call is refused. A result has already happened, and is recorded without its deepest parts.
    if (hook.event.type === "call") refuseTooDeep(payload, "Its input");
    const binding = new AgentRegistry(process.env).ownBinding();
    if (binding) {
      clearTimeout(deadline);
      const reply = await (await import("../supervisor/runners/tmux/forward.ts")).forward(
        process.env,
        binding,
        hook,
        payload,
      );
      if (reply) answer(reply);
    }
    const rt = await openRuntime(process.env, STORE_PATIENCE_MS);
    const reply = hook.reply(await handleByHandHook(rt, name, hook));
    // The verdict is committed, and stands whether or not the store can be tidied.
    await rt.store.tidy().finally(() => answer(reply));
  } catch (error) {
    fail(error);
  }
}

/** The variables alone prove nothing: some CLIs hand their hooks whatever a project's `.env` holds. */
async function isLaunched(): Promise<boolean> {
  const { BELAY_URL: url = "", BELAY_TOKEN: token = "" } = process.env;
  return (await import("../supervisor/service/client.ts")).isServed({ url, token });
}

/** A call that cannot be judged is denied. Failing to record anything else must not break the agent. */
function refusal(
  installedHooks: InstalledHooks,
  hook: InstalledHookEvent | undefined,
  reportOnly: boolean,
  why: string,
): JsonObject {
  if (hook && hook.event.type !== "call")
    return hook.reply({ verdict: "pass", notice: `Belay could not record this: ${why}` });
  if (reportOnly) return {};
  const reason = `Belay could not check this call, so it is denied. ${why}`;
  return hook ? hook.reply({ verdict: "deny", reason }) : installedHooks.denial(reason);
}

async function readPayload(): Promise<JsonObject> {
  // `process.stdin` would load the network stack.
  const chunks: Buffer[] = [];
  let bytes = 0;
  for (let chunk = await readSome(); chunk; chunk = await readSome()) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_INPUT_BYTES) throw new BelayError("bad_input", "The hook's input is over 32 MB.");
  }
  const payload = parseObject(Buffer.concat(chunks).toString());
  if (payload) return payload;
  throw new BelayError("bad_input", "The hook's input is not a JSON object.");
}

/** Null at the end of the input. An empty buffer means that a non-blocking pipe has nothing yet. */
function readSome(): Promise<Buffer | null> {
  return new Promise((resolve, reject) => {
    read(0, (error, bytes, buffer) => {
      if (hasCode(error, "EAGAIN")) setTimeout(resolve, 1, Buffer.alloc(0));
      else if (error) reject(error);
      else resolve(bytes > 0 ? Buffer.from(buffer.buffer, buffer.byteOffset, bytes) : null);
    });
  });
}

function answer(reply: JsonObject): never {
  writeSync(1, JSON.stringify(reply));
  process.exit(0);
}

void main(process.argv.slice(2));

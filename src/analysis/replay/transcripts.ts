import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { History, LineListener, TimedEvent, Transcript } from "../../agents/history.ts";
import { cutTranscript } from "../../agents/history-files.ts";
import { AGENTS } from "../../agents/index.ts";
import { CONTINUE, taskInBrief } from "../../core/brief.ts";
import { MAX_GAP_MS } from "../../core/clock.ts";
import type { Env } from "../../core/machine.ts";
import { oneLine } from "../../core/text.ts";
import type { RecordedEvent, RecordedRun } from "./recording.ts";

const TITLE_CHARS = 100;

export interface Found {
  agent: string;
  transcript: Transcript;
}

type Histories = readonly (readonly [agent: string, history: History])[];

export async function loadHistories(): Promise<Histories> {
  const loading = Object.entries(AGENTS).flatMap(([name, agent]) =>
    agent.history ? [agent.history().then((history) => [name, history] as const)] : [],
  );
  return Promise.all(loading);
}

/** Oldest first, so that a run is credited to its own conversation and not to a fork's copy. */
export function findTranscripts(histories: Histories, root: string, env: Env): Found[] {
  const all = histories.flatMap(([agent, history]) =>
    history.find(root, env).map((transcript) => ({ agent, transcript })),
  );
  return withoutParts(all)
    .map((found) => ({ found, stats: statSync(found.transcript.files[0] ?? "") }))
    .sort(({ stats: a }, { stats: b }) => a.birthtimeMs - b.birthtimeMs || a.mtimeMs - b.mtimeMs)
    .map(({ found }) => found);
}

/** Tells transcripts from the other files. */
export function sortFiles(histories: Histories, files: readonly string[]): (Found | { trace: string })[] {
  const named = [...new Set(files)].map((file) => {
    for (const [agent, history] of histories) {
      const transcript = history.recognise(resolve(file));
      if (transcript) return { agent, transcript };
    }
    const transcript = cutTranscript(resolve(file));
    return transcript ? { agent: "unknown", transcript } : { trace: file };
  });
  return withoutParts(named);
}

/** Leaves out the files that are read as part of another conversation: its subagents', and an older copy of it. */
function withoutParts<Input extends { transcript?: Transcript }>(inputs: readonly Input[]): Input[] {
  const parts = new Set<string>();
  for (const { transcript } of inputs) {
    for (const file of transcript?.files.slice(1) ?? []) parts.add(file);
    if (transcript?.replaces) parts.add(transcript.replaces);
  }
  return inputs.filter(({ transcript }) => !parts.has(transcript?.files[0] ?? ""));
}

/** Cuts a conversation at a person's prompts. `owners` holds the prompts and runs seen so far, with the file of each. */
export function* runsOf(
  { agent, transcript }: Found,
  listener: LineListener,
  owners: Map<string, string>,
): Generator<RecordedRun> {
  const stream = transcript.events(listener)[Symbol.iterator]();
  const [file = ""] = transcript.files;
  const pull = (): TimedEvent | undefined => {
    for (;;) {
      const event: TimedEvent | undefined = stream.next().value;
      // A prompt that is written a second time is not asked a second time.
      if (event?.type !== "prompt" || event.key === undefined || owners.get(event.key) !== file) return event;
    }
  };
  let next = pull();

  function* rest(sinceMs: number | null, isJob: boolean): Generator<RecordedEvent> {
    let [lastMs, ranMs, uncappedMs, exited] = [sinceMs, 0, 0, false];
    const open = new Set<string | undefined>();
    let [spawned, sawSubagent] = [false, false];
    for (; next; next = pull()) {
      const { atMs } = next;
      if (next.type === "prompt") {
        if (!isJob || !next.text.startsWith(CONTINUE)) break;
        [lastMs, exited] = [atMs, false];
        open.clear();
        yield { type: "start", ranMs };
        continue;
      }
      // Other events, and the totals that follow an exit, may come long after the CLI went back to its prompt.
      if (atMs !== null && isWork(next) && !exited && atMs >= (lastMs ?? atMs)) {
        const gapMs = atMs - (lastMs ?? atMs);
        ranMs += Math.min(MAX_GAP_MS, gapMs);
        // Some calls are written down only once they have ended, so the gap before a call may be its own.
        uncappedMs += open.size > 0 || next.type !== "usage" ? gapMs : Math.min(MAX_GAP_MS, gapMs);
        lastMs = atMs;
      }
      if (next.type === "call") open.add(next.call.id);
      if (next.type === "result") open.delete(next.call.id);
      exited = next.type === "end";
      spawned ||= next.type === "result" && next.call.kind === "spawn" && next.result.ok;
      sawSubagent ||= Boolean(next.inSubagentFile) || (next.type === "call" && next.call.subagent !== undefined);
      yield { ...next, ranMs, uncappedMs };
    }
    if (spawned && !sawSubagent) yield { type: "gap", gap: "missing_subagents", ranMs };
  }

  for (let number = 1; next; ) {
    const { atMs } = next;
    const { text = null, key = undefined } = next.type === "prompt" ? next : {};
    const isCopy = key !== undefined && owners.has(key);
    if (key !== undefined) owners.set(key, file);
    if (text !== null) next = pull();
    const task = text === null ? null : taskInBrief(text);
    const events = rest(atMs, task !== null);
    // A prompt that the model never answered, such as one of the CLI's own commands, is no run.
    if (isCopy || !next || next.type === "prompt" || next.type === "end") {
      for (const _ of events);
      continue;
    }
    const title = text === null ? null : oneLine(task ?? text, TITLE_CHARS);
    const timed = atMs !== null && !transcript.untimed;
    // A conversation may go on in a second file, whose runs must not get the ids of the first one's.
    while (owners.has(`run ${transcript.id}:${number}`)) number++;
    const id = `${transcript.id}:${number}`;
    owners.set(`run ${id}`, file);
    yield { id, source: agent, title, startedAtMs: atMs, resolved: null, timed, workspace: transcript.cwd, events };
  }
}

function isWork({ type }: TimedEvent): boolean {
  return type === "call" || type === "result" || type === "usage";
}

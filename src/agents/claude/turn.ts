import { type JsonObject, objectsOf, stringOf } from "../../core/json.ts";
import type { Turn } from "../hooks.ts";
import { TASK_ENDED } from "./markers.ts";

export function turnOf(payload: JsonObject): Turn | null {
  const said = stringOf(payload.last_assistant_message);
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { type: "ready" };
    case "UserPromptSubmit": {
      const text = stringOf(payload.prompt) ?? "";
      return text.startsWith(TASK_ENDED) ? null : { type: "prompt", text };
    }
    case "Stop":
      return { type: "end", answer: said ?? "", stillRunning: backgroundWorkOf(objectsOf(payload.background_tasks)) };
    case "StopFailure":
      return { type: "end", answer: null, failure: said ?? stringOf(payload.error) ?? "The provider failed." };
    case "SessionEnd":
      return { type: "end", answer: null };
    default:
      return null;
  }
}

function backgroundWorkOf(tasks: readonly JsonObject[]): "subagents" | "commands" | undefined {
  if (tasks.length === 0) return undefined;
  return tasks.some(({ type }) => type === "subagent") ? "subagents" : "commands";
}

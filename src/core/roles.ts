export interface Role {
  name: string;
  /** Globs of the tool names that it may call. Null: any. */
  tools: readonly string[] | null;
  /** Globs of what it may change, relative to the workspace. Empty: read-only. Null: unrestricted. */
  write: readonly string[] | null;
  /** The absolute paths of the job's artifacts. The role may write them whatever `write` says. */
  artifacts?: readonly string[];
  instructions: string;
}

export const BUILT_IN_ROLES: Record<"worker" | "planner" | "reviewer", Role> = {
  worker: {
    name: "worker",
    tools: null,
    write: null,
    instructions:
      "Do the task inside the workspace. Anything irreversible, or outside the workspace and temp folders, " +
      "waits for a person's approval.",
  },
  planner: {
    name: "planner",
    tools: null,
    write: [],
    instructions: "Read and search, but change nothing and run no project code. Give your plan as your final answer.",
  },
  reviewer: {
    name: "reviewer",
    tools: null,
    write: [],
    instructions:
      "Read and search, but change nothing and run no project code. Give your findings as your final answer, " +
      "the most serious first, each with its file and line.",
  },
};

/** For a library's loop that names no role. It writes no files, so any number can run in one project. */
export const SERVICE_ROLE: Role = { name: "service", tools: ["**"], write: [], instructions: "" };

/** What a denied agent may do instead. */
export function adviceFor({ write }: Role): string {
  if (write === null) return "Find another way, or say in your answer what you need.";
  if (write.length === 0) return "Read and search instead, and put any change that you propose in your answer.";
  return `Read anything, and write only ${write.join(", ")}, with file tools or plain shell commands.`;
}

export function isReadOnly({ write }: Role): boolean {
  return write?.length === 0;
}

/** For the brief. */
export function describeRole({ write, tools, instructions, artifacts }: Role): string {
  const limits = [
    write && (write.length > 0 ? `You may write only: ${write.join(", ")}.` : "You may only read."),
    write && artifacts?.length && "The one exception is the artifacts that you owe.",
    tools && `Your tools are: ${tools.join(", ") || "none"}.`,
  ];
  return [instructions, ...limits].filter(Boolean).join(" ");
}

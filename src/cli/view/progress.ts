import type { Progress } from "../../analysis/history/table.ts";

const WIDTH = 24;

interface ProgressBar {
  update: Progress;
  /** Erases the bar, so that what is printed next starts on a clean line. */
  close(): void;
}

export async function withProgress<T>(label: string, work: (update: Progress) => Promise<T>): Promise<T> {
  const bar = progressBar(label);
  try {
    return await work(bar.update);
  } finally {
    bar.close();
  }
}

/** Drawn on stderr, and only on a terminal. It redraws once for each percent, so `update` may be called for every row. */
function progressBar(label: string): ProgressBar {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb") return { update: () => {}, close: () => {} };
  let shown: number | null = null;
  const draw = (line: string): void => {
    // A line that wraps cannot be drawn over.
    stderr.write(`\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
  };
  return {
    update(done: number, total: number): void {
      const percent = total > 0 ? Math.floor(Math.min(1, Math.max(0, done / total)) * 100) : 0;
      if (percent === shown) return;
      shown = percent;
      draw(`${label} ${"█".repeat(Math.floor((percent * WIDTH) / 100)).padEnd(WIDTH, "░")} ${percent}%`);
    },
    close(): void {
      if (shown !== null) draw("");
      shown = null;
    },
  };
}

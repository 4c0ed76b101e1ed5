// Virtual time does not wait for the disk or the event loop, so the bundle gives these in place of the real ones.
import { rmSync } from "node:fs";

export async function removeCopy(folder: string): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
}

export async function setImmediate(): Promise<void> {}

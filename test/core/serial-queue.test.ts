import { expect, it } from "vitest";
import { SerialQueue } from "../../src/core/serial-queue.ts";

it("starts each piece of work only when the one before has ended, even by failing", async () => {
  const queue = new SerialQueue();
  const steps: string[] = [];
  const first = queue.run(async () => {
    await new Promise(setImmediate);
    steps.push("first ends");
    throw new Error("first failed");
  });
  const second = queue.run(async () => {
    steps.push("second starts");
    return "second's result";
  });
  await expect(first).rejects.toThrow("first failed");
  expect(await second).toBe("second's result");
  expect(steps).toEqual(["first ends", "second starts"]);
});

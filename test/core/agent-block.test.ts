import fc from "fast-check";
import { expect, it } from "vitest";
import { agentBlock } from "../../src/core/handoff/agent-block.ts";

it.each([
  ["bare", "Sorry.\n\nblocked:\n  - problem: No key\n"],
  ["fenced, with words after it", "```yaml\nblocked:\n  - problem: No key\n```\nTell me what to do."],
  ["with an unindented list and Windows line ends", "blocked:\r\n- problem: No key\r\n  attempts: [a]\r\n"],
  ["indented", "1. Result:\n   blocked:\n     - problem: No key"],
  ["in bold", "**Blocked:**\n- problem: No key"],
  ["as a single map", "blocked:\n  problem: No key"],
  ["as one last line", "I tried.\nblocked: No key"],
])("finds a block that is %s", (_, answer) => {
  expect(agentBlock(answer).map(({ problem }) => problem)).toEqual(["No key"]);
});

it("keeps a block that is not valid YAML, as text", () => {
  expect(agentBlock('blocked:\n  - problem: "No key\n    attempts: [')[0].problem).toContain("No key");
});

it.each([
  "Done. Nothing is blocked: all tests pass.",
  "Done.\nblocked: []",
  "blocked: none - the task is complete",
  "blocked: []  # nothing is blocking",
  "allowed: 12\nblocked: 3",
  "I added this:\n```yaml\nblocked:\n  - evil.example\n```\nAll tests pass.",
  "```yaml\nfirewall:\n  blocked:\n    - evil.example\n```",
])("finds none in %j", (answer) => {
  expect(agentBlock(answer)).toEqual([]);
});

it("reads recommendations whether or not they are quoted", () => {
  const [item] = agentBlock(
    'blocked:\n  - problem: p\n    recommendations:\n      - "option_A: run a | b | risk: R2 | rationale: why"\n      - option_B: wait\n',
  );
  expect(item.recommendations).toEqual([{ text: "run a | b", risk: "R2", rationale: "why" }, { text: "wait" }]);
});

it("never throws, and never drops a block that names a problem", () => {
  const piece = fc.oneof(
    fc.constantFrom("\n  ", "- ", ": ", "&a ", "*a", "[", '"', "|", "{", "!!x "),
    fc.stringMatching(/^[a-z ]{0,5}$/),
  );
  const property = fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
    expect(agentBlock(`blocked:\n  - problem: ${pieces.join("")}`).length).toBeGreaterThan(0);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

it("takes only a block with a problem from a plain program", () => {
  expect(["blocked: some requests", "blocked:\n- problem: x"].map((text) => agentBlock(text, true).length)).toEqual([
    0, 1,
  ]);
});

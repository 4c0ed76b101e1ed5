import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { billingOf, hookProblem, isTrusted } from "../../src/agents/codex/settings.ts";
import { tempFolder } from "../kit/project.ts";

function homeWith(config: string): { CODEX_HOME: string } {
  const home = tempFolder();
  writeFileSync(join(home, "config.toml"), config);
  return { CODEX_HOME: home };
}

it.each([
  { form: "an inline table", config: "features = { hooks = false }", off: true },
  { form: "quoted keys", config: '["features"]\n"hooks" = false', off: true },
  { form: "a byte-order mark and CRLF", config: "\ufeff[features]\r\nhooks = false\r\n", off: true },
  { form: "a 64-bit integer", config: "limit = 9223372036854775807\nfeatures.hooks = false", off: true },
  { form: "the words inside a string", config: 'notes = """\n[features]\nhooks = false\n"""', off: false },
  { form: "broken TOML", config: "[features", off: false },
])("reads whether hooks are off from a config.toml with $form", ({ config, off }) => {
  expect(hookProblem(tempFolder(), homeWith(config)) !== null).toBe(off);
});

it("names a provider whose name has a space", () => {
  expect(billingOf(homeWith('model_provider = "my proxy"'))).toContain("`my proxy`");
});

it("counts a recorded review of a hook, but not one that is commented out", () => {
  const review = '[hooks.state."/app/hooks.json:pre_tool_use:0:0"]';
  expect({
    recorded: isTrusted("/app/hooks.json", homeWith(review)),
    commentedOut: isTrusted("/app/hooks.json", homeWith(`# ${review}`)),
    otherFile: isTrusted("/hooks.json", homeWith(review)),
  }).toEqual({ recorded: true, commentedOut: false, otherFile: false });
});

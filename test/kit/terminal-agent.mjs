// A terminal agent without hooks. It swallows the first Enter after a paste, as some real ones do. It appends all that
// it is sent to $HOME/NAME.keys, and each prompt to $HOME/NAME.jsonl. For a prompt it runs its script, with $JOB set.
import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";

const [name, script, greeting = "ready"] = process.argv.slice(2);
const [START, END] = ["\u001b[200~", "\u001b[201~"];
let input = "";
let swallowed = false;

process.stdin.setRawMode(true).setEncoding("utf8");
process.stdout.write(`\u001b[?2004h${greeting}`);
process.stdin.on("data", (keys) => {
  appendFileSync(`${process.env.HOME}/${name}.keys`, keys);
  input += keys;
  if (!input.endsWith("\r")) return;
  input = input.slice(0, -1);
  if (!input.includes(END)) return void process.stdout.write(`\u001b[2J\u001b[Hready`);
  swallowed = !swallowed;
  if (swallowed) return;
  const prompt = input.replaceAll(START, "").replaceAll(END, "");
  input = "";
  appendFileSync(`${process.env.HOME}/${name}.jsonl`, `${JSON.stringify(prompt)}\n`);
  const env = { ...process.env, JOB: /Job ID: (\w+)/.exec(prompt)?.[1] };
  spawnSync("sh", ["-c", script], { env, stdio: ["ignore", "inherit", "inherit"] });
});

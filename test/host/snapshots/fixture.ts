import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { onTestFinished } from "vitest";
import { openSnapshots, type SnapshotOptions, type Snapshots, type Span } from "../../../src/host/snapshots/index.ts";

/** A workspace and its shadow, in a temp folder that goes when the test ends. */
export class Fixture {
  readonly temp = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "belay-snapshots-")));
  readonly options: SnapshotOptions;
  readonly snapshots: Snapshots;

  constructor(files: Record<string, string | Buffer> = {}, maxBytes = 2 ** 30) {
    const [root, workspace] = [join(this.temp, "shadows"), join(this.temp, "work")];
    this.options = { root, workspace, project: workspace, exclude: [], maxBytes };
    fs.mkdirSync(this.options.workspace);
    this.write(files);
    this.snapshots = openSnapshots(this.options);
    onTestFinished(() => {
      execFileSync("chmod", ["-R", "u+rwX", this.temp]);
      fs.rmSync(this.temp, { recursive: true });
    });
  }

  path(path: string): string {
    return join(this.options.workspace, path);
  }

  write(files: Record<string, string | Buffer>): void {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(path)), { recursive: true });
      fs.writeFileSync(this.path(path), content);
    }
  }

  read(path: string): string {
    return fs.readFileSync(this.path(path), "utf8");
  }

  sh(script: string): string {
    const env = { PATH: process.env.PATH, HOME: this.temp, GIT_CONFIG_NOSYSTEM: "1" };
    const git = 'git() { command git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always "$@"; }';
    const options = { cwd: this.options.workspace, env, encoding: "utf8", stdio: "pipe" } as const;
    return execFileSync("sh", ["-ec", `${git}\n${script}`], options);
  }

  /** Runs a script as one operation of the agent. */
  async operate(script: string): Promise<Span> {
    const before = await this.snapshots.capture();
    this.sh(script);
    return { before, after: await this.snapshots.capture() };
  }

  /** Saves what deleting these paths or globs would destroy, and gives what cannot be saved. */
  async lostByDeleting(paths: string[], snapshots = this.snapshots): Promise<string[]> {
    const targets = paths.map((path) => ({ path: this.path(path), access: "delete", mustBeSaved: true }) as const);
    const { endangered } = await snapshots.resolve({ targets, unnamed: "anything" });
    return (await snapshots.save(await snapshots.capture(), endangered, [])).lost;
  }

  async rollBack(...spans: Span[]) {
    const plan = await this.snapshots.plan(spans);
    const { after, conflicts } = await this.snapshots.apply(plan);
    return { plan, conflicts, undo: { before: plan.current, after } };
  }

  /** Every path's type, mode and content, read without the engine. `.git` folders are included. */
  tree(): Record<string, string> {
    const found: Record<string, string> = {};
    const visit = (path: Buffer): void => {
      const stats = fs.lstatSync(path);
      const link = stats.isSymbolicLink() ? fs.readlinkSync(path, "latin1") : "";
      const content = stats.isFile() ? createHash("sha256").update(fs.readFileSync(path)).digest("hex") : link;
      found[`.${path.toString("latin1", this.options.workspace.length)}`] = `${stats.mode.toString(8)} ${content}`;
      if (!stats.isDirectory()) return;
      for (const name of fs.readdirSync(path, "buffer")) visit(Buffer.concat([path, Buffer.from("/"), name]));
    };
    visit(Buffer.from(this.options.workspace));
    return found;
  }

  inShadow(path: string): string {
    return join(this.options.root, ...fs.readdirSync(this.options.root).filter((name) => name !== "contents"), path);
  }

  /** Makes every snapshot old enough to be pruned. */
  ageSnapshots(): void {
    const taken = join(contentsIn(this.options.root), "taken");
    for (const name of fs.readdirSync(taken)) fs.utimesSync(join(taken, name), 0, 0);
  }

  /** Runs SQL on the stored blobs, in which `?` stands for the hash of each content in turn. */
  onBlobs(sql: string, ...contents: string[]) {
    return onBlobs(this.options.root, sql, ...contents);
  }
}

function contentsIn(root: string): string {
  return join(root, "contents", ...fs.readdirSync(join(root, "contents")));
}

export function onBlobs(root: string, sql: string, ...contents: string[]) {
  const hashes = contents.map((content) =>
    createHash("sha1").update(`blob ${content.length}\0${content}`).digest("hex"),
  );
  const database = new DatabaseSync(join(contentsIn(root), "blobs.db"));
  const rows = database.prepare(sql).all(...hashes);
  database.close();
  return rows;
}

/** Change times cannot be set, so the only way to make a file old is to let the clock pass. */
export async function age(ms: number): Promise<void> {
  const untilMs = Date.now() + ms;
  while (Date.now() <= untilMs) await setTimeout(untilMs - Date.now() + 1);
}

// Runs a git command that talks to a remote, with the person's credentials. Git would run the job's hooks and obey its
// settings, so the command runs in a stand-in: a repository of Belay's own, with the job's refs and objects and the
// person's settings. Whatever reads or changes the job's own repository stays in the sandbox.
import { existsSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Env } from "../../core/machine.ts";
import { halvesOfPull, hostOfRemote, namedRemote, type RemoteCommand } from "../../core/sandbox/git-commands.ts";
import { concernsRemotes, mayRunProgram } from "../../core/sandbox/git-settings.ts";
import { isWritable, type Mount } from "../../core/sandbox/mounts.ts";
import { isUsualHost } from "../../core/sandbox/usual-hosts.ts";
import { shellLine } from "../../core/text.ts";
import { readIfPresent } from "../../host/files.ts";
import { type Git, gitIn } from "../../host/git.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { realPath } from "../../host/real-path.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { type Ref, refsOf, writeRefs } from "../../host/worktrees/refs.ts";
import { parseSettings, type Setting, settingsFileOf, settingsToCopy } from "../../host/worktrees/settings.ts";
import { digestOfSetting } from "./workspace-git.ts";

/** The person's own settings that a stand-in takes over, although they may run a program. */
const FOR_TRANSPORT =
  /^(credential\.|http\.|url\.|ssh\.|protocol\.|gpg\.|core\.(sshcommand|askpass|gitproxy)$|remote\.)/;
const FROM_JOB =
  /^(remote|branch|push|fetch|user|extensions\.(objectformat|partialclone)|core\.repositoryformatversion)/;

/** The stand-in lacks the job's reflogs and index, so it must never prune. Nor may it enter the job's submodules. */
const FIXED: readonly Setting[] = [
  ["core.bare", "false"],
  ["core.fsmonitor", ""],
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
  ["submodule.recurse", "false"],
  ["fetch.recursesubmodules", "no"],
  ["push.recursesubmodules", "no"],
  ["diff.ignoresubmodules", "all"],
];

export interface GitContext {
  /** Belay's own folder for stand-ins. */
  folder: string;
  /** The checkout whose settings are the person's own. */
  persons: string;
  /** Digests of the settings for remotes that the job did not make. */
  knownRemotes: readonly string[];
  mounts: readonly Mount[];
  insideEnv: Env;
  outsideEnv: Env;
  /** The words that put a command in the sandbox. It can also read `alsoRead`. */
  sandboxWords(cwd: string, alsoRead?: string): Promise<string[]>;
}

/** Runs a program, shows its output to the agent, and gives its exit code. */
export type Run = (argv: readonly string[], cwd: string, env: Env) => Promise<number>;

interface JobRepository {
  git: Git;
  words: readonly string[];
  top: string;
  gitFolder: string;
  objects: string;
  prePush: string;
  settings: Setting[];
}

/** The settings for remotes that the job has made or changed in the repository around this folder. */
export async function changedRemotes(context: GitContext, cwd: string): Promise<Setting[]> {
  const repository = await repositoryAt(context, cwd);
  return (repository?.settings ?? []).filter((each) => isJobs(each, context));
}

function isJobs(setting: Setting, { knownRemotes }: GitContext): boolean {
  return concernsRemotes(setting[0]) && !knownRemotes.includes(digestOfSetting(setting));
}

interface RemoteRun {
  cwd: string;
  /** Lets the command go to a remote that the job has set up. */
  isApproved: boolean;
  run: Run;
  /** Called once new commits have arrived, and before anything is checked out from them. */
  onFetched(): Promise<void>;
}

export async function runRemoteCommand(
  context: GitContext,
  command: RemoteCommand,
  { cwd: start, isApproved, run, onFetched }: RemoteRun,
): Promise<number | "inside"> {
  const cwd = resolve(start, ...command.folders);
  if (command.verb === "clone") return clone(context, command, cwd, run);
  const repository = await repositoryAt(context, cwd);
  const urls = urlsOf(command, repository?.settings ?? []);
  const mayGoTo = (setting: Setting): boolean => {
    const [, url] = setting;
    const host = hostOfRemote(url);
    const isChosen = isApproved || setting[0] === "" || !isJobs(setting, context);
    if (host !== null) return isChosen || isUsualHost(host);
    if (url.includes("::")) return setting[0] !== "" && !isJobs(setting, context);
    // A repository on this machine runs its own hooks, which the job may have written. It can be read from inside.
    const path = realPath(resolve(repository?.top ?? cwd, url.replace(/^file:\/\//, "")));
    return command.verb === "push" && isChosen && !isWritable(context.mounts, path);
  };
  if (urls.length === 0 || !urls.every(mayGoTo)) return "inside";
  if (!repository)
    return command.verb === "ls-remote"
      ? run(["git", "ls-remote", ...command.args], "/", context.outsideEnv)
      : "inside";

  const isPull = command.verb === "pull";
  const { fetch, merge } = halvesOfPull(command);
  const args = isPull ? ["fetch", ...fetch, ...command.operands] : [command.verb, ...command.args];
  const code = await inStandIn(context, repository, (env) => run(["git", ...command.globals, ...args], cwd, env));
  if (isPull || command.verb === "fetch") await onFetched();
  if (!isPull || code !== 0) return code;
  return mergeFetched(context, repository, merge, run);
}

/** For a program such as gh, which runs git in the folder where it starts. */
export async function runWithStandIn(
  context: GitContext,
  cwd: string,
  run: (env: Env) => Promise<number>,
): Promise<number> {
  const repository = await repositoryAt(context, cwd);
  // Without a repository of its own, git would look further up, perhaps in a temp folder that the job can write.
  if (!repository) return run({ ...context.outsideEnv, GIT_DIR: "/dev/null" });
  return inStandIn(context, repository, run);
}

/** Each with the key that gives it, which is empty for a URL on the command line. */
function urlsOf(command: RemoteCommand, settings: readonly Setting[]): Setting[] {
  const remote = namedRemote(command);
  const all = settings.filter(([key]) => /^remote\..+\.(url|pushurl)$/.test(key));
  if (remote === undefined)
    return [
      ...all,
      ...settings
        .filter(([key, value]) => /^branch\..+remote$/.test(key) && /[:/]/.test(value))
        .map(([, url]): Setting => ["remote.", url]),
    ];
  const own = all.filter(([key]) => key === `remote.${remote}.url` || key === `remote.${remote}.pushurl`);
  return own.length > 0 ? own : [["", remote]];
}

async function repositoryAt(context: GitContext, cwd: string): Promise<JobRepository | null> {
  const words = await context.sandboxWords(cwd);
  const git = gitIn(cwd, context.insideEnv, { sandbox: words });
  const asked = ["--show-toplevel", "--absolute-git-dir", "--git-path", "objects", "--git-path", "hooks/pre-push"];
  // Not through `gitIn`, which turns hooks off.
  const ran = await runBriefly([...words, "git", "rev-parse", ...asked], { cwd, env: context.insideEnv });
  const [top, gitFolder, objects, prePush] = (ran?.ok ? ran.stdout : "")
    .split("\n")
    .filter(Boolean)
    .map((path) => resolve(cwd, path));
  if (!top || !gitFolder || !objects || !prePush) return null;
  const settings = parseSettings(await git.raw("config", "--local", "--includes", "--list", "-z"));
  return { git, words, top, gitFolder, objects: realPath(objects), prePush, settings };
}

/** Afterwards, the refs and settings that the command has changed are changed in the job's repository too. */
async function inStandIn(
  context: GitContext,
  repository: JobRepository,
  run: (env: Env) => Promise<number>,
): Promise<number> {
  const standIn = mkdtempSync(join(context.folder, "git-"));
  try {
    const refs = await refsOf(repository.git);
    await writeStandIn(context, repository, standIn, refs);
    const git = gitIn(standIn, context.outsideEnv, { isGitFolder: true });
    const code = await run({ ...context.outsideEnv, GIT_DIR: standIn, GIT_WORK_TREE: repository.top });
    await copyRefs(repository.git, refs, await refsOf(git));
    await copyUpstreams(repository, parseSettings(await git.raw("config", "--local", "--list", "-z")));
    for (const name of ["FETCH_HEAD", "shallow"]) await copyFile(context, repository, standIn, name);
    return code;
  } finally {
    await removeCopy(standIn);
  }
}

async function writeStandIn(
  context: GitContext,
  repository: JobRepository,
  standIn: string,
  refs: readonly Ref[],
): Promise<void> {
  const { git, gitFolder, objects, settings } = repository;
  writeRefs(standIn, refs);
  const branch = await git.maybe("symbolic-ref", "--quiet", "HEAD");
  writeFileSync(join(standIn, "HEAD"), `${branch ? `ref: ${branch}` : await git.run("rev-parse", "HEAD")}\n`);
  // A repository that the job can only read must not gain objects.
  if (isWritable(context.mounts, objects)) symlinkSync(objects, join(standIn, "objects"));
  else writeIn(standIn, "objects/info/alternates", `${objects}\n`);
  if (existsSync(join(gitFolder, "index"))) symlinkSync(join(gitFolder, "index"), join(standIn, "index"));
  const shallow = await git.maybe("rev-parse", "--is-shallow-repository");
  if (shallow === "true")
    writeIn(standIn, "shallow", await inside(context, repository, ["cat", join(dirname(objects), "shallow")]));

  const persons = existsSync(join(context.persons, ".git"))
    ? await settingsToCopy(gitIn(context.persons, context.outsideEnv), context.persons)
    : [];
  const all: Setting[] = [
    ...persons.filter(([key, value]) => FOR_TRANSPORT.test(key) && mayRunProgram(key, value)),
    ...settings.filter(([key, value]) => FROM_JOB.test(key) && !mayRunProgram(key, value)),
    ...FIXED,
    ["core.hookspath", join(standIn, "hooks")],
  ];
  writeIn(standIn, "config", settingsFileOf(all));
  await writePrePush(context, repository, standIn);
}

/** The repository's own hook runs, but in the sandbox. */
async function writePrePush(context: GitContext, { top, prePush }: JobRepository, standIn: string): Promise<void> {
  const variables = Object.entries(context.insideEnv).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${value}`,
  );
  const runHook = ["/bin/sh", "-c", 'if [ -x "$0" ]; then exec "$0" "$@"; fi', prePush];
  const command = shellLine(["env", "-i", ...variables, ...(await context.sandboxWords(top)), ...runHook]);
  writeIn(standIn, "hooks/pre-push", `#!/bin/sh\nexec ${command} "$@"\n`, 0o700);
}

function writeIn(standIn: string, name: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(join(standIn, name)), { recursive: true });
  writeFileSync(join(standIn, name), text, { mode });
}

async function inside(
  context: GitContext,
  { words, top }: JobRepository,
  argv: readonly string[],
  input = "",
): Promise<string> {
  return (await runBriefly([...words, ...argv], { cwd: top, env: context.insideEnv, input }))?.stdout ?? "";
}

async function copyRefs(git: Git, before: readonly Ref[], after: readonly Ref[]): Promise<void> {
  const objectsOf = (refs: readonly Ref[]): Map<string, string> =>
    new Map(refs.filter(({ target }) => !target).map(({ name, object }) => [name, object]));
  const [old, now] = [objectsOf(before), objectsOf(after)];
  const deletions = [...old].filter(([name]) => !now.has(name)).map(([name, object]) => `delete ${name} ${object}\n`);
  const updates = [...now]
    .filter(([name, object]) => old.get(name) !== object)
    .map(([name, object]) => `update ${name} ${object}\n`);
  // Apart, since `a` may have given way to `a/b`.
  for (const lines of [deletions, updates])
    if (lines.length > 0) await git.feed(lines.join(""), "update-ref", "-m", "belay: from the remote", "--stdin");
}

/** As `git push -u` sets them. */
async function copyUpstreams({ git, settings }: JobRepository, now: readonly Setting[]): Promise<void> {
  const isNew = ([key, value]: Setting): boolean => !settings.some((each) => each[0] === key && each[1] === value);
  for (const [key, value] of now.filter((each) => /^branch\..+\.(remote|merge)$/.test(each[0]) && isNew(each)))
    await git.run("config", "--local", "--", key, value);
}

async function copyFile(context: GitContext, repository: JobRepository, standIn: string, name: string): Promise<void> {
  const text = readIfPresent(join(standIn, name));
  const file = join(name === "shallow" ? dirname(repository.objects) : repository.gitFolder, name);
  if (text !== null) await inside(context, repository, ["sh", "-c", 'cat > "$0"', file], text);
  else if (name === "shallow" && existsSync(file)) await inside(context, repository, ["rm", "-f", file]);
}

/** The second half of `git pull`. */
async function mergeFetched(
  context: GitContext,
  repository: JobRepository,
  options: readonly string[],
  run: Run,
): Promise<number> {
  const fetched = await inside(context, repository, ["cat", join(repository.gitFolder, "FETCH_HEAD")]);
  const commits = [...fetched.matchAll(/^([0-9a-f]+)\t\t/gm)].map(([, commit = ""]) => commit);
  // With nothing to merge, this fails with git's own words about a missing upstream.
  const pull = commits.length > 0 ? ["pull", ...options, ".", ...commits] : ["merge"];
  return run([...repository.words, "git", ...pull], repository.top, context.insideEnv);
}

/** The remote is copied outside, and the job clones that copy under the remote's own name. */
async function clone(
  context: GitContext,
  { options, operands, args }: RemoteCommand,
  cwd: string,
  run: Run,
): Promise<number | "inside"> {
  const [url = ""] = operands;
  if (hostOfRemote(url) === null) return "inside";
  const holder = mkdtempSync(join(context.folder, "git-"));
  try {
    const copy = join(holder, basename(holder));
    const limits = options
      .filter(([option = ""]) => /^(-b|--(branch|depth|shallow-since|(no-)?single-branch))/.test(option))
      .flat();
    const code = await run(
      ["git", "clone", "--quiet", "--bare", ...limits, "--", url, copy],
      holder,
      context.outsideEnv,
    );
    if (code !== 0) return code;
    const words = await context.sandboxWords(cwd, holder);
    return await run(
      [...words, "git", "-c", `url.file://${copy}.insteadOf=${url}`, "clone", ...args],
      cwd,
      context.insideEnv,
    );
  } finally {
    await removeCopy(holder);
  }
}

import { execFileSync } from "node:child_process";

/** Makes the project a repository with one commit, and gives a function that runs git in it. */
export function initRepository(project, cwd = project.dir) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
      cwd,
      env: project.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  git("init", "--initial-branch=main");
  git("add", "--all");
  git("commit", "--allow-empty", "--message=Start");
  return git;
}

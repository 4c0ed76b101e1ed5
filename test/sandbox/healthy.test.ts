import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { asOrdinaryUser, describeSandboxed, sandboxProject, webServer } from "../kit/sandbox.ts";

const has = (script) => spawnSync("sh", ["-c", script], { env: { PATH: "/usr/bin:/bin" } }).status === 0;

/** A mirror that serves the files of a folder. */
async function mirrorOf(folder) {
  const mirror = await webServer("", "127.0.0.2");
  mirror.server.removeAllListeners("request").on("request", ({ url }, response) => {
    const isPage = url.endsWith("/");
    try {
      const body = readFileSync(`${folder}${url}${isPage ? "index.html" : ""}`);
      response.writeHead(200, { "content-type": isPage ? "text/html" : "application/octet-stream" }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  return mirror.url;
}

/** It must succeed with no settings, no question and no refusal. */
async function expectToWork(project, command, output) {
  const job = await project.job([command]);
  expect({ outputs: project.outputs(), approvals: job.approvals, refused: job.sandbox.refused_hosts }).toEqual({
    outputs: [expect.stringContaining(output)],
    approvals: [],
    refused: [],
  });
}

describeSandboxed("healthy work", () => {
  it("npm ci, from the person's registry", async () => {
    const project = sandboxProject();
    const url = await mirrorOf(project.path("../mirror"));
    const dependencies = { dep: "1.0.0" };
    const packages = { "": { dependencies }, "node_modules/dep": { version: "1.0.0", resolved: `${url}/dep.tgz` } };
    project.write("package.json", JSON.stringify({ dependencies }));
    project.write("package-lock.json", JSON.stringify({ lockfileVersion: 3, packages }));
    project.write("../mirror/package/package.json", '{ "name": "dep", "version": "1.0.0" }');
    project.write("../user/.npmrc", `registry=${url}/\naudit=false\nupdate-notifier=false\n`);
    project.sh("cd ../mirror; echo 'console.log(42)' > package/index.js; tar czf dep.tgz package");
    await expectToWork(project, "npm ci --silent && node -r dep -e 0", "42");
  });

  describeNeeding("Python's venv", has("python3 -c 'import ensurepip'"), "with Python", () => {
    it("a venv with pip", async () => {
      const project = sandboxProject();
      const wheel = "dep-1-py3-none-any.whl";
      project.write(
        "../user/.config/pip/pip.conf",
        `[global]\nindex-url = ${await mirrorOf(project.path("../mirror"))}/\n`,
      );
      project.write("../mirror/dep/index.html", `<a href="/${wheel}">${wheel}</a>`);
      project.write("../mirror/dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n");
      project.write(
        "../mirror/dep-1.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      );
      project.sh(
        `cd ../mirror; echo 'print(42)' > dep.py; touch dep-1.dist-info/RECORD; python3 -m zipfile -c ${wheel} dep.py dep-1.dist-info`,
      );
      await expectToWork(
        project,
        "python3 -m venv .venv && .venv/bin/pip install -q dep && .venv/bin/python -m dep",
        "42",
      );
    });
  });

  describeNeeding("cargo", has("cargo --version"), "with Rust", () => {
    it("cargo build, with a crate that it must fetch", async () => {
      const project = sandboxProject();
      const url = await mirrorOf(project.path("../mirror"));
      const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\n`;
      project.write("../mirror/dep-1.0.0/Cargo.toml", manifest("dep"));
      project.write("../mirror/dep-1.0.0/src/lib.rs", "pub const N: u8 = 42;");
      const cksum = project
        .sh("cd ../mirror; tar czf dep-1.0.0.crate dep-1.0.0; sha256sum dep-1.0.0.crate")
        .slice(0, 64);
      project.write("../index/config.json", JSON.stringify({ dl: `${url}/{crate}-{version}.crate` }));
      project.write("../index/3/d/dep", JSON.stringify({ name: "dep", vers: "1.0.0", deps: [], cksum, features: {} }));
      project.sh("cd ../index; git init -q; git add .; git commit -qm index");
      project.write(
        "../user/.cargo/config.toml",
        `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "file://${project.path("../index")}"\n[env]\nMIRROR = "${url}"\n`,
      );
      project.write("Cargo.toml", `${manifest("app")}[dependencies]\ndep = "1"\n`);
      project.write("src/main.rs", 'fn main() { println!("{}", dep::N); }');
      await expectToWork(project, "cargo build -q && target/debug/app", "42");
      expect(project.sh("ls -A ~/.cargo")).toBe("config.toml");
    });
  });

  it("a second attempt of an ordinary user finds the first one's cache, and nothing of it is left afterwards", async () => {
    const project = sandboxProject({ files: { "../user/.cache/old": "" } });
    const belay = await asOrdinaryUser(project);
    const prompt = project.promptOf([{ run: "touch ~/.cache/new" }], [{ run: "cp ~/.cache/new found" }]);
    const { json } = await belay(["run", "--agent", "a", "--check", "test -e found", "--json", prompt]);
    expect(json).toMatchObject({ state: "done", attempts: [{}, {}] });
    expect(project.sh("find ../state ~/.cache -name upper -o -name new")).toBe("");
  });

  it("an ordinary user's review is cleared away, however much it has cached, and so is their demo", async () => {
    const fill = "for n in $(seq 300); do mkdir -p ~/.cache/$n/deep; done; echo 'verdict: approve'";
    const judge = { agent: "command", command: ["sh", "-c", fill], sandbox: { hosts: [] } };
    const project = sandboxProject({ files: { "../user/.cache/old": "" }, config: { lanes: { judge } } });
    const belay = await asOrdinaryUser(project);
    const { json } = await belay(["run", "--agent", "a", "--review", "judge", "--json", project.promptOf(["touch b"])]);
    expect(json).toMatchObject({ state: "done", reviews: [{ verdict: "approve" }] });
    expect((await belay(["demo", "--json"])).code).toBe(0);
    expect(project.sh("ls $TMPDIR; ls ../state/sandboxes/attempts")).toBe("agent.jsonl");
  });

  it("`belay doctor` proves all three", async () => {
    const { json } = await sandboxProject().belay(["doctor", "--json"]);
    expect(json.checks.find(({ name }) => name === "sandbox").detail).toContain(
      "files, secrets and the network are held",
    );
  });
});

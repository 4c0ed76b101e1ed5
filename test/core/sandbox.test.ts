import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { addressesIn, admitsHost, formatAddress, portsInEnvFile } from "../../src/core/sandbox/addresses.ts";
import { hostOfRemote, remoteCommandOf } from "../../src/core/sandbox/git-commands.ts";
import { mayRunProgram } from "../../src/core/sandbox/git-settings.ts";
import { arrange, isHidden, isWritable } from "../../src/core/sandbox/mounts.ts";
import { addressesOfCommand } from "../../src/core/sandbox/named-addresses.ts";
import { companyProxyFor } from "../../src/core/sandbox/proxies.ts";
import { insertWords, isExpansionOf } from "../../src/core/sandbox/rewrite.ts";
import { withoutSecrets, withoutTokens } from "../../src/core/sandbox/secrets.ts";
import { narrowest } from "../../src/core/sandbox/settings.ts";

const SEEDED = { seed: 21, numRuns: 300 };
const path = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 4 }).map((names) => `/${names.join("/")}`);
const isInside = (outer, inner) => `${inner}/`.startsWith(`${outer}/`);

describe("addresses", () => {
  it.each([
    ["https://Docs.Example.com./a", ["docs.example.com"]],
    ["https://example.com@other.test/", ["other.test"]],
    ["postgresql+psycopg://me:p%40ss@127.0.0.1/app", ["localhost:5432"]],
    ["http://[::1]:3000 and redis://cache:7000", ["localhost:3000", "cache:7000"]],
    ["http://a.test:99999 constructor://a.test file:///etc", []],
  ])("are found in %s", (text, expected) => {
    expect(addressesIn(text).map(formatAddress)).toEqual(expected);
  });

  it("agree with the URL parser", () => {
    fc.assert(
      fc.property(
        fc.constantFrom("http", "https"),
        fc.domain(),
        fc.integer({ min: 1, max: 65_535 }),
        fc.webPath(),
        (scheme, host, port, rest) => {
          const url = new URL(`${scheme}://me@${host}:${port}${rest}`);
          expect(addressesIn(url.href)[0]).toEqual({ host: url.hostname, port });
        },
      ),
      SEEDED,
    );
  });

  it.each([
    ["*.example.com", "a.b.example.com", true],
    ["*.example.com", "notexample.com", false],
    ["example.com", "example.com.other.test", false],
    ["example.com", "example.com:8443", true],
    ["example.com:8443", "example.com:22", false],
  ])("%s admits %s: %s", (pattern, host, expected) => {
    expect(admitsHost(pattern, host)).toBe(expected);
  });

  it.each([
    ["curl -o page.html example.com/a", ["example.com"]],
    ["psql -p 6543 app", ["localhost:6543"]],
    ["echo https://example.com", []],
    ["git commit -m https://example.com", []],
  ])("that `%s` names", (line, expected) => {
    expect(addressesOfCommand(line.split(" "), []).map(formatAddress)).toEqual(expected);
  });

  it("in a .env file are those of connections, and never the project's own server", () => {
    const lines = ["PORT=4000", "API_URL=http://localhost:4000", "APP_URL=http://localhost:4100", "P=6543"];
    const more = [
      "# OLD=redis://localhost:1111",
      `export DATABASE_URL="postgres://localhost:$\{P}/app"`,
      "FAR=redis://far.test:2222",
    ];
    expect(portsInEnvFile([...lines, ...more].join("\r\n"))).toEqual([6543]);
  });

  it.each([
    ["a.example.com", "proxy.test:3128"],
    ["git.corp.test", undefined],
    ["notcorp.test", "proxy.test:3128"],
  ])("such as %s go through the proxy %s", (host, expected) => {
    const env = { HTTPS_PROXY: "proxy.test:3128", NO_PROXY: "localhost, .corp.test," };
    expect(companyProxyFor({ host, port: 443 }, env)?.host).toBe(expected);
  });
});

describe("mounts", () => {
  const mount = fc.record({ path, kind: fc.constantFrom("write", "read", "freeze", "hide") });
  const arranged = (wanted) => arrange([{ path: "/", kind: "read" }, ...wanted]);

  it("make a path writable only if the deepest one that was asked for does", () => {
    fc.assert(
      fc.property(fc.array(mount), path, (wanted, asked) => {
        const around = wanted.filter((each) => isInside(each.path, asked));
        const deepest = around.toSorted((one, other) => one.path.length - other.path.length).at(-1);
        expect(isWritable(arranged(wanted), asked)).toBe(deepest?.kind === "write");
        if (deepest?.kind === "hide") expect(isHidden(arranged(wanted), asked)).toBe(true);
      }),
      SEEDED,
    );
  });

  it("leave no writable folder above a mount that could be renamed", () => {
    fc.assert(
      fc.property(fc.array(mount), (wanted) => {
        const mounts = arranged(wanted);
        const parents = mounts.map((each) => each.path.replace(/\/[^/]*$/, "")).filter(Boolean);
        for (const parent of parents.filter((each) => isWritable(mounts, each)))
          expect(mounts.map((each) => each.path)).toContain(parent);
      }),
      SEEDED,
    );
  });
});

it("a child's sandbox allows nothing that its parent's or its own lane's does not", () => {
  const host = fc.constantFrom("*.test", "*.a.test", "a.test", "b.a.test", "b.a.test:8443");
  const orNull = (each) => fc.option(each, { freq: 4 });
  const settings = fc.record({
    mode: fc.constantFrom("auto", "require", "off"),
    files: orNull(fc.record({ write: fc.array(path), read: fc.array(path), hide: fc.array(path) })),
    env: orNull(fc.subarray(["A", "B"])),
    network: orNull(fc.record({ hosts: fc.array(host), ports: fc.subarray([1, 2]) })),
  });
  const allowed = ({ files, env, network }, file) => [
    files?.write.some((each) => isInside(each, file)) ?? true,
    files?.read.some((each) => isInside(each, file)) ?? true,
    !files?.hide.includes(file),
    env?.includes("A") ?? true,
    network?.ports.includes(1) ?? true,
    ...["a.test", "b.a.test", "b.a.test:22"].map(
      (name) => network?.hosts.some((each) => admitsHost(each, name)) ?? true,
    ),
  ];
  fc.assert(
    fc.property(settings, settings, path, (parent, own, file) => {
      const both = allowed(parent, file).map((each, at) => each && allowed(own, file)[at]);
      expect(allowed(narrowest(parent, own), file)).toEqual(both);
    }),
    SEEDED,
  );
});

describe("a command that runs outside", () => {
  it("gets the client's words before it, also inside `bash -c`", () => {
    const script = "a; b";
    const text = `x && bash -c '${script}'`;
    const within = [{ pos: 13, end: text.length, script }];
    const insertions = [
      { place: { within: [], at: 0 }, words: ["one"] },
      { place: { within, at: 3 }, words: ["two"] },
    ];
    expect(insertWords(text, insertions)).toBe("one x && bash -c 'a; two b'");
  });

  it("may have only the arguments that were judged", () => {
    const words = fc.array(fc.stringMatching(/^[a-c/.-]{1,3}$/), { maxLength: 4 });
    fc.assert(
      fc.property(words, words, (argv, judged) => {
        expect(isExpansionOf(judged, judged)).toBe(true);
        expect(isExpansionOf(argv, judged)).toBe(argv.join(" ") === judged.join(" "));
      }),
      SEEDED,
    );
  });

  it.each([
    ["rm a.log b.log", true],
    ["rm a.txt", false],
    ["rm --force.log", false],
    ["rm ../a.log", false],
  ])("as `%s` is an expansion of `rm *.log`: %s", (line, expected) => {
    expect(isExpansionOf(line.split(" "), ["rm", "*.log"])).toBe(expected);
  });

  it.each([
    ["git -C sub fetch --depth 1 origin", true],
    ["git fetch --upload-pack=sh", false],
    ["git -c core.sshCommand=sh fetch", false],
    ["git clone --template t u", false],
  ])("`%s` is plain: %s", (line, expected) => {
    expect(remoteCommandOf(line.split(" ")).isPlain).toBe(expected);
  });

  it.each([
    ["git@Example.com:a/b.git", "example.com"],
    ["ssh://git@example.com:22/a", "example.com"],
    ["ext::sh -c id", null],
    ["../other", null],
  ])("the host of the remote %s is %s", (url, expected) => {
    expect(hostOfRemote(url)).toBe(expected);
  });
});

it.each([
  ["remote.up.url", "https://example.com/a.git", false],
  ["branch.a.merge", "refs/heads/a", false],
  ["user.name", "A", false],
  ["remote.up.url", "ext::sh -c id", true],
  ["core.fsmonitor", "x", true],
  ["submodule.a.update", "!x", true],
  ["alias.r", "rebase --exec x", true],
  ["includeif.gitdir:/.path", "x", true],
])("git's setting %s=%s may run a program: %s", (key, value, expected) => {
  expect(mayRunProgram(key, value)).toBe(expected);
});

describe("secrets", () => {
  it("leave the environment, while switches, kept names and a registry's address stay", () => {
    const stays = { PATH: "/bin", USE_AUTH_TOKEN: "true", MY_API_KEY: "FAKE-kept" };
    const goes = { GH_TOKEN: "FAKE-one", DATABASE_URL: "postgres://me:FAKE-password@db/app", SSH_AUTH_SOCK: "/a" };
    const given = { ...stays, ...goes, PIP_INDEX_URL: "https://me:FAKE-password@pypi.test/simple" };
    expect(withoutSecrets(given, ["MY_*"])).toEqual({
      env: { ...stays, PIP_INDEX_URL: "https://pypi.test/simple" },
      hidden: ["GH_TOKEN", "DATABASE_URL", "PIP_INDEX_URL"],
    });
  });

  it("leave a settings file, whatever its order and line ends", () => {
    const secret = [
      "//r.test/:_authToken=FAKE-token",
      "  password = FAKE-password",
      'npmAuthToken: "FAKE-token"',
      "index-url = https://me:FAKE-password@r.test/",
      "<password>FAKE</password>",
    ];
    const plain = ["registry=https://r.test/", "[global]", "always-auth=true", "# a comment", ""];
    fc.assert(
      fc.property(fc.shuffledSubarray([...secret, ...plain]), fc.constantFrom("\n", "\r\n"), (lines, end) => {
        const filtered = withoutTokens(lines.join(end), false);
        expect(filtered).not.toContain("FAKE");
        for (const line of lines.filter((each) => plain.includes(each))) expect(filtered).toContain(line);
      }),
      SEEDED,
    );
  });
});

it.each([
  ["export EDITOR=vi B_TOKEN=FAKE-12345678", "export EDITOR=vi _hidden="],
  ['[ -n "$A" ] && export D_TOKEN="FAKE-12345678"', '[ -n "$A" ] && export _hidden='],
  ["# export E_TOKEN=FAKE-12345678", "# export _hidden="],
  ["alias g='GITHUB_TOKEN=FAKE-12345678 gh'", "alias g='_hidden= gh'"],
  ["set -gx GITHUB_TOKEN FAKE-12345678", "set -gx _hidden "],
  ['true && A_TOKEN="$(cat file)" B_TOKEN=$C', 'true && A_TOKEN="$(cat file)" B_TOKEN=$C'],
])("a start-up file's line %j is shown as %j", (line, shown) => {
  expect(withoutTokens(line, true)).toBe(shown);
});

it.each([
  '"//npm.example.com/:_authToken" "FAKE-12345678"',
  "; //old/:_authToken=FAKE-12345678",
  "<name>Private-Token</name><value>FAKE-12345678</value>",
  'helper = "!f() { echo password=FAKE-12345678; }; f"',
])("the setting %j is shown without its token", (line) => {
  expect(withoutTokens(line, false)).not.toContain("FAKE");
});

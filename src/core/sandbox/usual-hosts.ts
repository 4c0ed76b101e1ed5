// What every job may reach, because ordinary builds and tests need it.
import { admitsHost } from "./addresses.ts";

export const USUAL_HOSTS: readonly string[] = `
  registry.npmjs.org registry.npmjs.com registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io deno.land
  pypi.org pypi.python.org files.pythonhosted.org www.python.org download.pytorch.org releases.astral.sh
  conda.anaconda.org repo.anaconda.com
  crates.io index.crates.io static.crates.io static.rust-lang.org
  proxy.golang.org sum.golang.org go.dev golang.org dl.google.com gopkg.in
  rubygems.org index.rubygems.org
  repo.maven.apache.org repo1.maven.org maven.google.com plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org
  api.nuget.org packagist.org repo.packagist.org repo.hex.pm builds.hex.pm pub.dev hackage.haskell.org
  cdn.cocoapods.org cran.r-project.org cloud.r-project.org cpan.metacpan.org
  cdn.playwright.dev playwright.download.prss.microsoft.com download.cypress.io cdn.cypress.io binaries.prisma.sh
  github.com api.github.com codeload.github.com raw.githubusercontent.com objects.githubusercontent.com
  release-assets.githubusercontent.com gitlab.com bitbucket.org codeberg.org`
  .trim()
  .split(/\s+/);

export function isUsualHost(host: string): boolean {
  return USUAL_HOSTS.some((each) => admitsHost(each, host));
}

/** Tools report their use to these, and work just as well when they cannot. */
export const QUIET_HOSTS: readonly string[] = [
  "telemetry.nextjs.org",
  "checkpoint.prisma.io",
  "telemetry.vercel.com",
  "scarf.sh",
  "dc.services.visualstudio.com",
];

export const USUAL_PORTS: Readonly<Record<number, string>> = {
  1234: "LM Studio",
  1433: "SQL Server",
  3306: "MySQL",
  5432: "PostgreSQL",
  5433: "PostgreSQL",
  5672: "RabbitMQ",
  6379: "Redis",
  9200: "Elasticsearch",
  11211: "Memcached",
  11434: "Ollama",
  27017: "MongoDB",
};

/** Files in a home folder, or in a project, that can name a mirror or a private registry. They may hold its token too. */
export const REGISTRY_FILES: readonly string[] = [
  ".npmrc",
  ".yarnrc",
  ".yarnrc.yml",
  ".bunfig.toml",
  "bunfig.toml",
  ".config/pnpm/rc",
  ".pip/pip.conf",
  ".config/pip/pip.conf",
  ".config/uv/uv.toml",
  "uv.toml",
  ".condarc",
  ".cargo/config.toml",
  ".cargo/config",
  ".config/go/env",
  ".m2/settings.xml",
  ".gradle/init.gradle",
  ".gradle/gradle.properties",
  ".gemrc",
  ".bundle/config",
  ".nuget/NuGet/NuGet.Config",
];

export const SYSTEM_REGISTRY_FILES: readonly string[] = [
  "/etc/pip.conf",
  "/etc/npmrc",
  "/etc/uv/uv.toml",
  "/etc/gemrc",
];

/** Variables whose values are the addresses of mirrors. */
export const MIRROR_VARIABLE =
  /REGISTR(Y|IES)|MIRROR|INDEX_URL$|^UV_(DEFAULT_)?INDEX$|^PIP_FIND_LINKS$|^GOPROXY$|^RUSTUP_DIST_SERVER$|_DOWNLOAD_HOST$/i;

/** Variables whose values are the paths of such files. */
export const REGISTRY_FILE_VARIABLE = /^(npm_config_(user|global)config|PIP_CONFIG_FILE|UV_CONFIG_FILE)$/i;

/** Comments, proxies and XML namespaces have URLs too, and no package comes from those. */
export function registryLines(text: string): string {
  const uncommented = text.replace(/<!--.{0,5000}?-->/gs, "");
  const isOther = (line: string): boolean => /^\s*([#;]|(https?[-_]?)?proxy\b)|xmlns|schemaLocation|\.xsd/i.test(line);
  return uncommented
    .split(/\r?\n|\r/)
    .filter((line) => !isOther(line))
    .join("\n");
}

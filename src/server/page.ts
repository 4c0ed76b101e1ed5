import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The dashboard is one file, and may run only its own script and style. */
export function loadPage(): () => Response {
  const html = readFileSync(join(__dirname, "dashboard.html"), "utf8");
  const source = (tag: string): string => {
    const text = new RegExp(`<${tag}[^>]*>(.*?)</${tag}>`, "s").exec(html)?.[1] ?? "";
    return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  };
  const policy = `default-src 'none'; script-src ${source("script")}; style-src ${source("style")}; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`;
  return () =>
    new Response(html, { headers: { "content-type": "text/html; charset=utf-8", "content-security-policy": policy } });
}

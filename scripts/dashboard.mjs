// Bundles the dashboard into one file. The server hashes its one script and one style for the Content-Security-Policy.
import { writeFileSync } from "node:fs";
import { build } from "esbuild";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="1 1 22 22" fill="none" stroke="#e2702a" stroke-width="2.8" stroke-linecap="round" stroke-linejoin="round"><path d="M8.5 9a6 6 0 1 0 12 0 6 6 0 1 0-12 0M3.7 16.7a3.6 3.6 0 1 0 7.2 0 3.6 3.6 0 1 0-7.2 0"/></svg>`;

/** Gives the files that went into it, for the licence notices. */
export async function buildDashboard() {
  const { outputFiles, metafile } = await build({
    entryPoints: ["dashboard/main.tsx", "dashboard/styles/index.css"],
    outdir: "dist",
    bundle: true,
    minify: true,
    target: ["chrome111", "firefox115", "safari16.4"],
    // The library for diffs is written for React.
    alias: { react: "preact/compat" },
    define: { "process.env.NODE_ENV": '"production"' },
    metafile: true,
    write: false,
  });
  const [code, style] = [".js", ".css"].map((end) => outputFiles.find(({ path }) => path.endsWith(end)).text.trim());
  // The grammar of HTML, for the colours of a diff, names these in strings and patterns, where an escape means the same.
  const script = code.replace(/(?<!\(\?)<(?=\/?(script|style)|!--)/gi, "\\x3c");
  if (/<\/?(script|style)|<!--/i.test(script + style))
    throw new Error("The dashboard holds text that would end its tag.");
  const page = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Belay</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<noscript>The dashboard needs JavaScript. Without it, use the belay command.</noscript>
<div id="app"></div>
<script>${script}</script>
</body>
</html>
`;
  writeFileSync("dist/dashboard.html", page);
  return Object.keys(metafile.inputs);
}

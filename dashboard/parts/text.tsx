// All that an agent wrote reaches the page as text nodes. Nothing in the dashboard parses markup.
import type { ComponentChildren } from "preact";

/** Controls, bidi overrides, and whatever else has no ink or passes for a plain space. */
const UNSEEN = /((?![\n ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
/** Of those, the ones that prose in any script can do without. */
const MISLEADING = /((?![\n\r\t])[\p{Cc}\u202A-\u202E\u2066-\u2069])/u;
const ONE_LINE_JSON = 80;

/** `pattern` captures one character at a time. */
function marked(text: string, pattern: RegExp, spared = ""): ComponentChildren {
  const code = (char: string) => char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return text.split(pattern).map((part, index) => (index % 2 && part !== spared ? <mark>U+{code(part)}</mark> : part));
}

export function hasUnseen(text: string): boolean {
  return UNSEEN.test(text);
}

/** What is read is what runs: nothing is hidden, and nothing is reordered. `tabs` leaves those as they are. */
export function Exact({ text, tabs = false }: { text: string; tabs?: boolean }) {
  return <span class="exact">{marked(text, UNSEEN, tabs ? "\t" : "")}</span>;
}

/** A title or an answer, which may run from right to left but cannot turn its neighbours around. */
export function Words({ text }: { text: string }) {
  return <bdi>{marked(text, MISLEADING)}</bdi>;
}

/** A message in which backticks mark commands, as Belay's own do. */
export function Prose({ text }: { text: string }) {
  const command = (part: string) => (
    <code>
      <Exact text={part} />
    </code>
  );
  return (
    <bdi>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? command(part) : marked(part, MISLEADING)))}</bdi>
  );
}

export function Json({ value }: { value: unknown }) {
  const line = JSON.stringify(value) ?? "nothing";
  return (
    <pre class="well">
      <Exact text={line.length <= ONE_LINE_JSON ? line : JSON.stringify(value, null, 2)} />
    </pre>
  );
}

export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** A name may hold a line break, and must not pass for two. */
export function Path({ path }: { path: string }) {
  return (
    <div class="mono">
      <Exact text={path.includes("\n") ? JSON.stringify(path) : path} />
    </div>
  );
}

/** Anything but a web address stays text. */
export function WebLink({ url }: { url: string }) {
  return (
    <a href={/^https?:\/\//.test(url) ? url : undefined} target="_blank" rel="noreferrer">
      <Exact text={url} />
    </a>
  );
}

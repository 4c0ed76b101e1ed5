import { useLayoutEffect, useRef } from "preact/hooks";
import { formatCount } from "../../../src/core/text.ts";
import { get } from "../../data/api.ts";
import { setQuery } from "../../data/route.ts";
import type { Entry } from "../../data/types.ts";
import { useReader } from "../../data/use-read.ts";
import { Loaded } from "../../parts/states.tsx";
import { Steps } from "../../parts/steps.tsx";

/** The server's page. However long the job, no more than two are on the screen. */
const PAGE = 500;

interface Props {
  id: string;
  count: number;
  /** From the address. Without it, the newest entries are shown and followed. */
  after: string | undefined;
}

export function Timeline({ id, count, after }: Props) {
  const from = /^\d{1,9}$/.test(after ?? "") ? Number(after) : null;
  const box = useRef<HTMLElement>(null);
  const atEnd = useRef(true);
  const read = useReader<Entry[]>(`${id} ${from}`, async (signal, last = []) => {
    const newest = last.at(-1)?.seq;
    // Whoever has scrolled up is reading, so nothing is taken from above them.
    const room = from !== null ? PAGE : atEnd.current ? Infinity : 2 * PAGE;
    if (last.length >= room || (newest ?? 0) >= count) return last;
    const keeps = newest !== undefined && (from !== null || !atEnd.current || count - newest < PAGE);
    const seq = keeps ? newest : (from ?? Math.max(0, count - PAGE));
    const { entries } = await get<{ entries: Entry[] }>(`jobs/${id}/entries?after=${seq}`, signal);
    if (entries.length === 0) return last;
    const all = keeps ? [...last, ...entries] : entries;
    return room === Infinity ? all.slice(-PAGE) : all.slice(0, room);
  });
  const [first = 1, last = 0] = [read.data?.[0]?.seq, read.data?.at(-1)?.seq];

  function catchUp(): void {
    if (last > 0 && last < count && !read.busy) read.again();
  }
  useLayoutEffect(catchUp, [last, count]);
  useLayoutEffect(() => {
    atEnd.current = true;
  }, [from]);
  useLayoutEffect(() => {
    if (from === null && atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [read.data]);
  function onScroll({
    currentTarget: { scrollTop, clientHeight, scrollHeight },
  }: {
    currentTarget: HTMLElement;
  }): void {
    atEnd.current = scrollTop + clientHeight > scrollHeight - 24;
    if (atEnd.current && from === null) catchUp();
  }

  const go = (words: string, possible: boolean, to: number | null) => (
    <button type="button" aria-disabled={!possible} onClick={() => possible && setQuery({ after: to })}>
      {words}
    </button>
  );
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <section key={from} ref={box} class="timeline" aria-label="Timeline" tabIndex={0} onScroll={onScroll}>
        <Loaded read={read} what="the timeline">
          {(entries) => <Steps entries={entries} />}
        </Loaded>
      </section>
      {(count > PAGE || from !== null) && (
        <div class="pager">
          <span class="muted small">
            {last > 0 &&
              `Entries ${formatCount(first)} to ${formatCount(last)} of ${formatCount(Math.max(count, last))}`}
          </span>
          {go("First", from !== 0, 0)}
          {go("Earlier", first > 1, Math.max(0, first - 1 - PAGE))}
          {go("Later", last > 0 && last < count, last)}
          {go("Latest", from !== null, null)}
        </div>
      )}
    </>
  );
}

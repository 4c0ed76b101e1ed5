import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { readHistory } from "../../src/analysis/history/read.ts";
import { parseTime } from "../../src/analysis/history/times.ts";
import { tempFolder } from "../kit/project.ts";

const SEEDED = { seed: 9, numRuns: 30 };
const HEADER = "target_agent,title,status,created_at,error";
const ROWS = [
  'macro,매크로 브리핑,failed,2026-01-05 08:00:00,"no report; none, at all"',
  "news,News,done,2026-01-15 18:30:00,",
];
const CSV = [HEADER, ...ROWS].join("\n");
const JOBS = [
  ["macro", "매크로 브리핑", Date.UTC(2026, 0, 5, 8), "failure", "no report; none, at all"],
  ["news", "News", Date.UTC(2026, 0, 15, 18, 30), "success", ""],
].map(([lane, title, atMs, outcome, error]) => ({ lane, title, atMs, endedAtMs: null, outcome, error }));
const RECORDS = [
  { lane: "news", title: "News", status: "done", createdAt: JOBS[1].atMs },
  { lane: "macro", title: JOBS[0].title, status: "failed", createdAt: "2026-01-05T17:00+09:00", error: JOBS[0].error },
];
const separated = (mark) => CSV.replace(/,(?! at)/g, mark);

function read(content, options = {}, folder = tempFolder()) {
  writeFileSync(join(folder, "export"), content);
  return readHistory(join(folder, "export"), options);
}

describe("an export", () => {
  it.each([
    ["as it is", CSV],
    ["with semicolons and Excel's hint", `sep=;\n${separated(";")}`],
    ["with tabs", separated("\t")],
    ["with bars", separated("|")],
    ["with spaces after commas", separated(", ")],
    ["with a byte-order mark and CRLF", `\ufeff${CSV.replaceAll("\n", "\r\n")}\r\n`],
    ["with titles and blank rows", `Jobs, by "lane\nStatus,all\n\n${HEADER}\n${ROWS.join("\n,,,,\n  \n")}`],
    ["with a header in words", CSV.replace(HEADER, "Target Agent,TITLE ,Status,Created At,Error")],
    ["with Hangul decomposed", CSV.normalize("NFD")],
    ["with other words for the same", `${CSV.replace("failed", "ERROR.").replace("done", "완료")}NULL`],
    ["with the day first", CSV.replace(/2026-01-(\d\d)/g, "$1/01/2026")],
    ["with the month first", CSV.replace(/2026-01-(\d\d)/g, "1/$1/26")],
    ["with the year first", CSV.replace(/2026-01-0?(\d+)/g, "26. 1. $1.")],
    ["in UTF-16", Buffer.from(`\ufeff${separated("\t")}`, "utf16le")],
    ["in big-endian UTF-16", Buffer.from(`\ufeff${CSV}`, "utf16le").swap16()],
    ["with the date and the time apart", CSV.replace("created_at", "Date,Time").replace(/(?<=\d) (?=\d)/g, ",")],
    ["with Korean headers", CSV.replace(HEADER, "에이전트,제목,상태,날짜,시간,오류").replace(/(?<=\d) (?=\d)/g, ",")],
    ["with emoji", CSV.replace("failed", "⚠️ Failed").replace("done", "✅ Done")],
    ["as a list in a JSON object", JSON.stringify({ users: [{ name: "a" }], jobs: RECORDS })],
    ["as indented JSON", JSON.stringify({ data: { jobs: RECORDS } }, null, 2)],
    ["as indented objects in a row", RECORDS.map((each) => JSON.stringify(each, null, 2)).join("\n")],
    ["as JSON Lines", RECORDS.map((each) => JSON.stringify(each)).join("\n\n")],
    ["as a JSON array", JSON.stringify(RECORDS, null, 2)],
  ])("gives the same jobs %s", async (_, content) => {
    expect(await read(content)).toMatchObject({ jobs: JOBS, skipped: { count: 0 } });
  });

  it("gives the same jobs in any row order, whatever their text", async () => {
    const folder = tempFolder();
    const text = fc.string({ unit: fc.constantFrom(...'a브,;"\n\t{'), maxLength: 6 }).map((each) => `<${each}>`);
    const row = fc.tuple(
      fc.constantFrom("Ab", "AB", "c"),
      text,
      fc.constantFrom("done", "failed", "queued"),
      fc.constantFrom("2026-01-05", "2026-01-06"),
      text,
    );
    const csv = (rows) =>
      [HEADER, ...rows.map((cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`))].join("\n");
    const property = fc.asyncProperty(fc.array(row, { maxLength: 12 }), async (rows) => {
      const { jobs } = await read(csv(rows), {}, folder);
      expect(jobs.map(({ title }) => title).sort()).toEqual(rows.map(([, title]) => title).sort());
      expect((await read(csv(rows.toReversed()), {}, folder)).jobs).toEqual(jobs);
    });
    await fc.assert(property, SEEDED);
  });

  it("is read or refused in words, wherever it is cut or damaged", async () => {
    const folder = tempFolder();
    const damage = fc.tuple(fc.constantFrom(CSV, JSON.stringify(RECORDS)), fc.nat(200), fc.nat(40), fc.string());
    const property = fc.asyncProperty(damage, async ([text, at, length, junk]) => {
      const damaged = text.slice(0, at) + junk + text.slice(at + length);
      await read(damaged, {}, folder).catch((error) => expect(error.code).toBe("bad_input"));
    });
    await fc.assert(property, SEEDED);
  });

  it("has its unreadable rows counted, by their lines, and the rest read", async () => {
    const lines = [
      'a,"two\nlines",done,2026-01-05,',
      "a,t,done,soon,",
      "a,t,u,done,2026-01-05,x",
      ",t,done,2026-01-05,",
    ];
    const { jobs, skipped } = await read([HEADER, ...lines, 'a,"open,done,2026-01-05,', ROWS[1]].join("\r\n"));
    expect(jobs.map(({ title }) => title)).toEqual(["two\nlines", "News"]);
    expect(skipped.first).toEqual([
      { at: 4, reason: "`soon` is no time" },
      { at: 5, reason: "more cells than the header" },
      { at: 6, reason: "no lane" },
      { at: 7, reason: "a quote that is not closed" },
    ]);
    const cut = await read(`tle":"x"}\n${JSON.stringify(RECORDS[0])}\n{"lane":"ne`);
    expect([cut.jobs, cut.skipped.first.map(({ at }) => at)]).toEqual([[JOBS[1]], [1, 3]]);
  });

  it.each([
    ['a,"urgent fix,done,2026-01-05,', 'c,"quoted, too",done,2026-01-07,'],
    ['a,"urgent fix,done,2026-01-05,', 'c,t,failed,2026-01-07,no 5"'],
    ['a,t,failed,2026-01-05,"no report', 'c,"quoted",done,2026-01-07,'],
  ])("loses only its own row to the stray quote in %s, before %s", async (stray, later) => {
    const { jobs, skipped } = await read([HEADER, stray, 'b,t,done,2026-01-06,""', later].join("\n"));
    expect([jobs.map(({ lane }) => lane), skipped]).toMatchObject([["b", "c"], { count: 1, first: [{ at: 2 }] }]);
  });

  it("keeps quotes that enclose no whole cell", async () => {
    const { jobs } = await read(`${HEADER}\na,"Big, bad" news,failed,2026-01-05,say "no"`);
    expect(jobs).toMatchObject([{ title: '"Big, bad" news', error: 'say "no"' }]);
  });

  it.each(["26.01.05 00:00:00", "26/01/05", "26-01-05"])("does not guess the year of %s", async (date) => {
    const content = `${HEADER}\na,t,done,${date},`;
    await expect(read(content)).rejects.toThrow("the day or the year first. Give --date-order dmy or ymd.");
    expect((await read(content, { dateOrder: "ymd" })).jobs[0].atMs).toBe(Date.UTC(2026, 0, 5));
    expect((await read(content, { dateOrder: "dmy" })).jobs[0].atMs).toBe(Date.UTC(2005, 0, 26));
  });

  it("has dotted dates read with the day first, unless a flag says otherwise", async () => {
    const content = `${HEADER}\na,t,done,01.02.2026,`;
    expect((await read(content)).jobs[0].atMs).toBe(Date.UTC(2026, 1, 1));
    expect((await read(content, { dateOrder: "mdy" })).jobs[0].atMs).toBe(Date.UTC(2026, 0, 2));
  });

  it("has an end that is only a time of day dated too", async () => {
    const { jobs } = await read(
      "lane,status,Start Date,Start Time,End Date,End Time\na,done,1/15/2026,11 PM,1/16/2026,0:30",
    );
    expect(jobs).toMatchObject([{ atMs: Date.UTC(2026, 0, 15, 23), endedAtMs: Date.UTC(2026, 0, 16, 0, 30) }]);
  });

  it.each([
    [`${HEADER}\na,t,done,01/02/2026,`, /`01\/02\/2026` \(line 2\).*--date-order/, { dateOrder: "mdy" }],
    [`${HEADER}\na,t,done,13/01/2026,\na,t,done,01/13/2026,`, /day first, but .*line 3/, { dateOrder: "mdy" }],
    [
      `${HEADER}\na,t,shipped,2026-01-02,`,
      /`shipped` \(line 2\).*--status-means/,
      { statuses: [["Shipped", "success"]] },
    ],
    [`lane,${HEADER}\na,b,t,done,2026-01-02,`, /`lane`, `target_agent`.*--lane-column/, { columns: { lane: "LANE" } }],
    ["bot;status;time\na;done;2026-01-02", /--lane-column one of: `bot`, `status`/, { columns: { lane: "bot" } }],
  ])("is refused with the flag that settles it: %j", async (content, message, options) => {
    await expect(read(content)).rejects.toThrow(message);
    expect((await read(content, options)).jobs).toMatchObject([{ lane: "a", outcome: "success" }]);
  });

  it.each([
    [Buffer.from(`${HEADER}\na,café,done,2026-01-05,`, "latin1"), /Save it as CSV UTF-8/],
    [Buffer.from("fffe000061000000", "hex"), /Save it as CSV UTF-8/],
    [JSON.stringify({ old: RECORDS, new: RECORDS }), /any of the lists `old`, `new`/],
    [JSON.stringify({ jobs: RECORDS }).slice(0, -9), /JSON is broken/],
    [JSON.stringify({ jobs: RECORDS }, null, 2).slice(0, -9), /JSON is broken/],
    [`${HEADER}\na,t,done,2026-01-15 15:04 IST,`, /zone that Belay does not know.*its offset/],
    [`${HEADER}\na,t,done,15 janvier 2026,`, /is no time.*in a spelling such as/],
    ["", /it is empty/],
    [`${HEADER}\na,t,done,08:00,`, /line 2 \(`08:00` is no time\).*--time-column/],
  ])("is refused if nothing can be made of it (%#)", async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });
});

describe("a time", () => {
  it.each([
    "2026-01-15T15:04:00Z",
    "2026-01-15 15:04",
    "2026-01-16 00:04:00.000000+09",
    "2026-01-15 10:04:00 -0500 EST",
    "2026/1/15 3:04 PM",
    "2026. 1. 15. 오후 3:04:00",
    "2026년 1월 16일 오전 12시 4분 KST",
    "15.01.2026, 15:04",
    "15-Jan-26 15:04",
    "Thu, 15 Jan 2026 15:04:00 GMT",
    "January 15th, 2026 at 3:04\u202fp.m.",
    "Fri Jan 16 2026 00:04:00 GMT+0900 (Korean Standard Time)",
    "Thu Jan 15 15:04:00 2026",
    "Thu Jan 15 15:04:00 UTC 2026",
    "Fri Jan 16 00:04:00 2026 +0900",
    "2026년 1월 15일 목요일 15:04:00",
    "26년 1월 15일 15:04",
    "2026-01-15 (목) 15:04",
    "20260115T150400Z",
    "1768489440",
    "1768489440000000000",
    "46037,627778",
    "2461056.127778",
  ])("is read from %s", (text) => expect(parseTime(text)).toBe(Date.UTC(2026, 0, 15, 15, 4)));

  it.each(["2026-01-15 3 PM", "Jan 15, 2026 at 3pm", "2026년 1월 15일 오후 3시"])("is a whole hour in %s", (text) =>
    expect(parseTime(text)).toBe(Date.UTC(2026, 0, 15, 15)),
  );

  it.each(["2026-02-30", "2026-01-15 25:00", "2026-01-15 15:04 IST", "0001-01-01T00:00:00Z", "15 Foo 2026", "42", ""])(
    "is not guessed from %j",
    (text) => expect(parseTime(text)).toBeNull(),
  );

  it("is read back from what JavaScript writes", () => {
    const seconds = fc.integer({ min: 1e9, max: 4e9 }).map((each) => new Date(each * 1000));
    const property = fc.property(seconds, (date) => {
      for (const text of [date.toISOString(), date.toUTCString(), date.toString(), String(date.getTime())])
        expect(parseTime(text)).toBe(date.getTime());
    });
    fc.assert(property, SEEDED);
  });
});

describe("a SQLite history", () => {
  const TABLE = 'my "jobs"; --';
  function database(mode) {
    const folder = tempFolder();
    const file = join(folder, "a?b #1.txt");
    const db = new DatabaseSync(file);
    onTestFinished(() => void (db.isOpen && db.close()));
    db.exec(`pragma journal_mode = ${mode}; create table users (name); create table [${TABLE}] (${HEADER})`);
    // A prepared statement would keep the files open after `close`, until it is garbage collected.
    const literal = (value) => (value === null ? "null" : `'${String(value).replaceAll("'", "''")}'`);
    for (const { lane, title, status, createdAt, error = null } of RECORDS)
      db.exec(`insert into [${TABLE}] values (${[lane, title, status, createdAt, error].map(literal).join()})`);
    return { folder, file, db };
  }
  const contents = (folder) =>
    readdirSync(folder).map((name) => [name, name.endsWith("-shm") || readFileSync(join(folder, name), "base64")]);

  it.each([
    ["delete", "closed"],
    ["wal", "closed"],
    ["wal", "in use"],
    ["wal", "copied with its log"],
  ])("in %s mode and %s is read whole and left as it was", async (mode, state) => {
    let { folder, file, db } = database(mode);
    if (state === "closed") db.close();
    if (state.startsWith("copied")) {
      folder = tempFolder();
      for (const end of ["", "-wal"]) copyFileSync(file + end, join(folder, `copy${end}`));
      file = join(folder, "copy");
    }
    const before = contents(folder);
    expect((await readHistory(file, {})).jobs).toEqual(JOBS);
    expect(contents(folder)).toEqual(before);
  });

  it("asks which table, if several could hold jobs", async () => {
    const { file, db } = database("delete");
    db.exec(`create table old (${HEADER})`);
    await expect(readHistory(file, {})).rejects.toThrow(`Give --table one of: ${TABLE}, old.`);
    await expect(readHistory(file, { table: "old; drop table old" })).rejects.toThrow("there is no table");
    expect((await readHistory(file, { table: TABLE })).jobs).toEqual(JOBS);
  });
});

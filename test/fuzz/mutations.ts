import fc from "fast-check";

/** `npm test` makes a few runs from one seed. `npm run fuzz` makes many, from a new seed each time. */
export function runs(quick: number) {
  const factor = Number(process.env.FUZZ_FACTOR ?? 0);
  return factor > 0 ? { numRuns: quick * factor } : { numRuns: quick, seed: 23 };
}

/** One of the samples after a few edits. Each cuts some characters out, and puts a piece in their place. */
export function mutated(sample: fc.Arbitrary<string>, pieces: readonly string[]): fc.Arbitrary<string> {
  const edit = fc.record({
    at: fc.noBias(fc.nat(9999)),
    cut: fc.constantFrom(0, 0, 0, 1, 2, 5),
    piece: fc.constantFrom("", ...pieces),
  });
  return fc.tuple(sample, fc.array(edit, { maxLength: 4 })).map(([start, edits]) =>
    edits.reduce((text, { at, cut, piece }) => {
      const place = at % (text.length + 1);
      return text.slice(0, place) + piece + text.slice(place + cut);
    }, start),
  );
}

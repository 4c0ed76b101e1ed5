import { rank } from "./rank.mjs";

const [best] = rank([{ score: 1 }, { score: 9 }]);
console.log(best.score === 9 ? "PASS" : `FAIL the first hit scores ${best.score}, expected 9`);
process.exitCode = best.score === 9 ? 0 : 1;

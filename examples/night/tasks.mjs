// What a scripted agent does for each item of project/TODO.md, as a shell command. `mend` is for when its work comes back
// from `belay land --resolve`. The first two tasks conflict. The next two pass apart, and fail together.

const write = (file, ...lines) => `printf '%s\\n' ${lines.map((line) => `'${line}'`).join(" ")} > ${file}`;
const testOf = (name, module, assertion) =>
  write(
    `test/${name}.mjs`,
    'import assert from "node:assert";',
    `import { ${module} } from "../${module}.mjs";`,
    assertion,
  );

export const TASKS = {
  "Show two decimals": {
    work: `${write("format.mjs", 'export const format = (amount) => "$" + amount.toFixed(2);')}
      ${testOf("decimals", "format", 'assert.equal(format(2), "$2.00");')}`,
  },
  "Let callers choose the currency": {
    work: `${write("format.mjs", 'export const format = (amount, sign = "$") => sign + amount;')}
      ${testOf("currency", "format", 'assert.match(format(2, "€"), /^€2/);')}`,
    mend: write("format.mjs", 'export const format = (amount, sign = "$") => sign + amount.toFixed(2);'),
  },
  "Rename total to sum": { work: "perl -pi -e s/total/sum/ prices.mjs test/prices.mjs" },
  "Add an average": {
    work: `${write("average.mjs", 'import { total } from "./prices.mjs";', "export const average = (prices) => total(prices) / prices.length;")}
      ${testOf("average", "average", "assert.equal(average([2, 4]), 3);")}`,
    mend: "perl -pi -e s/total/sum/ average.mjs",
  },
  "Add a discount": {
    work: `${write("discount.mjs", "export const discount = (price, percent) => price - (price * percent) / 100;")}
      ${testOf("discount", "discount", "assert.equal(discount(50, 10), 45);")}`,
  },
  "Write a README": { work: write("README.md", "# Prices", "Sums, averages and formats prices.") },
};

export function commandFor(brief) {
  const { work, mend } = TASKS[/## Task\n\n(.*)/.exec(brief)[1]];
  return brief.includes("could not land") ? mend : work;
}

import assert from "node:assert";
import { total } from "../prices.mjs";

assert.equal(total([2, 3]), 5);

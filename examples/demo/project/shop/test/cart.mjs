import { equal } from "node:assert/strict";
import { total } from "../src/cart.mjs";

const items = [{ cents: 1250, count: 2 }];
equal(total(items), 2500);
console.log("PASS");

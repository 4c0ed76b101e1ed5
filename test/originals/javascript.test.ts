import { describeCases } from "./table.ts";

describeCases("javascript");

import { describeCases } from "./table.ts";

describeCases("python");

import { describeCases } from "./table.ts";

describeCases("go", "rust", "java", "ruby", "shell");

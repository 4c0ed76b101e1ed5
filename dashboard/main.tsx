import { render } from "preact";
import { App } from "./app.tsx";
import { readAddress } from "./data/route.ts";

addEventListener("hashchange", readAddress);
readAddress();
render(<App />, document.getElementById("app") ?? document.body);

import { html } from "./markup.ts";

export const STYLE = html`
:root {
  color-scheme: light dark;
  --ground: #fff; --panel: #f5f6f8; --ink: #1c2330; --soft: #586274; --line: #dde1e8;
  --done: #7da3cc; --failed: #b8481f; --failed-ground: #f6d9cc; --warn: #9a5b00; --warn-ground: #fdf5e4;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --ground: #14181f; --panel: #1c222b; --ink: #e4e8ee; --soft: #9ba6b6; --line: #303845;
    --done: #4a739f; --failed: #f0936b; --failed-ground: #4d2a1c; --warn: #e8b45c; --warn-ground: #2a2417;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--ground); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 62rem; margin: 0 auto; padding: 2.5rem 1.5rem 3rem; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.75rem; line-height: 1.2; }
h2 { margin: 0 0 .6rem; font-size: 1.1rem; }
p { margin: .4rem 0 0; }
section { margin-top: 2.5rem; }
time { white-space: nowrap; }
.soft, .note { color: var(--soft); }
.note { margin-top: .6rem; font-size: .85rem; }
.warning, .empty { margin-top: 1rem; padding: .8rem 1rem; background: var(--panel); }
.warning { border-left: 3px solid var(--warn); background: var(--warn-ground); }
.warning strong { display: block; color: var(--warn); }
.tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: .75rem; margin: 1.5rem 0; }
.tiles div { padding: .8rem 1rem; border-radius: 6px; background: var(--panel); }
.tiles dt, .tiles dd { margin: 0; color: var(--soft); font-size: .85rem; }
.tiles .figure { color: var(--ink); font-size: 1.6rem; font-weight: 600; line-height: 1.3; }
.patterns { position: absolute; width: 0; height: 0; }
.plot { padding-left: 2.75rem; }
.plot svg { display: block; overflow: visible; }
.plot text { fill: var(--soft); font-size: 12px; }
.grid { stroke: var(--line); shape-rendering: crispEdges; }
.done { fill: var(--done); stroke: var(--done); }
.failed { fill: url(#hatch); stroke: var(--failed); }
.other { fill: var(--ground); stroke: var(--soft); }
.hatch-ground { fill: var(--failed-ground); }
.hatch-line, .dot { fill: var(--failed); }
.trend { stroke: var(--failed); stroke-width: 1.5; }
.change { stroke: var(--ink); stroke-dasharray: 3 3; }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin: 0 0 .6rem; padding: 0; color: var(--soft); font-size: .85rem; }
.legend li { display: flex; align-items: center; gap: .4rem; }
.lanes { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 22rem), 1fr)); gap: 1.2rem 2.5rem; }
figure { margin: 0; }
figcaption { display: flex; justify-content: space-between; gap: 1rem; margin-bottom: .3rem; font-size: .9rem; }
table { width: 100%; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .45rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; font-weight: 400; }
th:first-child { padding-left: 0; }
tr > :last-child { padding-right: 0; }
thead th { color: var(--soft); font-size: .8rem; }
tbody th, .total td { font-weight: 600; }
.name, .number, .bar { overflow-wrap: normal; }
td.name, td.number, td.bar, tbody th { white-space: nowrap; }
tbody th { max-width: 14rem; overflow: hidden; text-overflow: ellipsis; }
.number, .bar { text-align: right; }
.prose, .name:not(:first-child) { padding-left: 1.5rem; }
.prose { unicode-bidi: plaintext; }
.bar span { display: inline-block; min-width: 2.8em; }
.share { width: 4.5rem; height: .5rem; }
.track { fill: var(--line); }
.part { fill: var(--soft); }
@media screen and (max-width: 52rem) {
  main { padding: 1.5rem 1rem; }
  .tiles { grid-template-columns: 1fr 1fr; }
  thead { position: absolute; clip-path: inset(50%); width: 1px; height: 1px; overflow: hidden; }
  table, tbody { display: block; }
  tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(5rem, 1fr)); gap: .3rem .6rem; padding: .6rem 0; border-top: 1px solid var(--line); }
  tbody th, tbody tr td[class] { max-width: none; padding: 0; border: 0; text-align: left; white-space: normal; }
  tbody th, td.prose { grid-column: 1 / -1; }
  td.wide { grid-column: span 2; }
  td::before { content: attr(data-label); display: block; color: var(--soft); font-size: .75rem; font-weight: 400; }
  .share { display: none; }
}
@media print {
  body { font-size: 10pt; }
  main { max-width: none; padding: 0; }
  table, thead th, .note { font-size: 8.5pt; }
  th, td { padding: .3rem .35rem; }
  .share { width: 2.5rem; }
  .tiles div, .warning { border: 1px solid var(--line); }
  .lanes { grid-template-columns: 1fr 1fr; }
  section, tr, figure, .warning { break-inside: avoid; }
}
`;

/** What each attempt's sandbox held and refused. */
export const sandbox: readonly string[] = ["alter table attempts add column sandbox text"];

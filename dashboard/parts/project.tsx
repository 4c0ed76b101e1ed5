import { filter, isList, projects, shortName, shownProject } from "../data/projects.ts";
import { route, setQuery } from "../data/route.ts";
import { Words } from "./text.tsx";

/** It says nothing while there is only one project. */
export function ProjectName({ name }: { name: string }) {
  return projects.value.length > 1 ? (
    <span class="project-name" title={name}>
      <Words text={shortName(name)} />
    </span>
  ) : null;
}

/** These views show one project at a time. */
const OF_ONE = ["/lanes", "/audit"];

export function ProjectFilter() {
  const { path } = route.value;
  const [first] = projects.value;
  if (projects.value.length < 2 && !filter.value)
    return (
      <span class="project clip" title={first}>
        {first && shortName(first)}
      </span>
    );
  const isOfOne = OF_ONE.includes(path);
  return (
    <select
      class="project-filter"
      aria-label="Project"
      disabled={!isList(path)}
      value={(isOfOne ? shownProject() : filter.value) ?? ""}
      onChange={(event) => setQuery({ project: event.currentTarget.value, job: null })}
    >
      {!isOfOne && <option value="">All projects</option>}
      {projects.value.map((name) => (
        <option key={name} value={name}>
          {shortName(name)}
        </option>
      ))}
    </select>
  );
}

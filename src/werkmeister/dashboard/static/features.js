// The list of features, and the one that is chosen.
import { askToCreate, askToRemove, askToSnapshot } from "./dialogs.js";
import { h } from "./dom.js";
import { logTools, logView } from "./logs.js";
import { forwardsTable } from "./machine.js";
import { notesView, phaseView } from "./notes.js";
import { here, placeOf } from "./places.js";
import { changed, features, lastJob, running, store } from "./store.js";
import {
  act,
  address,
  aftermath,
  badge,
  busyBadge,
  button,
  bytes,
  card,
  count,
  nothing,
  notice,
  progress,
  remark,
  skeleton,
  table,
  toneOf,
} from "./widgets.js";

function jobOn(name) {
  return running((job) => job.subject === name);
}

/** With those that are being created and have no workspace yet. */
function everyone() {
  const known = features();
  const begun = [...store.jobs.values()].filter((job) => job.action === "create" && !job.ended && job.steps.length);
  const coming = begun.filter((job) => !known.some((feature) => feature.name === job.subject));
  return [
    ...known,
    ...coming.map((job) => ({ name: job.subject, state: "stopped", services: [], repos: [], memory: 0 })),
  ];
}

export function listed() {
  const words = store.filter.toLowerCase().split(/\s+/);
  return everyone().filter((feature) => {
    const text = [
      feature.name,
      feature.task,
      feature.issue_id,
      feature.work_type,
      ...feature.repos.map((repo) => repo.name),
    ];
    return words.every((word) => feature.state.startsWith(word) || text.join(" ").toLowerCase().includes(word));
  });
}

/** No other feature stands in for one that is gone, or its buttons would be taken for that one's. */
export function chosen() {
  const { name } = here();
  return name ? everyone().find((feature) => feature.name === name) : listed()[0];
}

export function troubled() {
  return features().filter((feature) => toneOf(feature.state) === "bad" && !jobOn(feature.name));
}

function row(feature, current) {
  const job = jobOn(feature.name);
  const about = feature.task || feature.services.map((service) => service.name).join(", ");
  const link = h(
    "a",
    { href: placeOf(feature.name), "aria-current": feature.name === current?.name && "true", title: feature.name },
    h("b", null, feature.name),
    job ? busyBadge(job) : badge(feature.state),
    h("span.faint", null, about),
    h("span.faint.number", null, feature.memory ? bytes(feature.memory) : ""),
  );
  return h("li", { "data-key": feature.name }, link);
}

function sidebar(current) {
  const [all, shown] = [everyone(), listed()];
  const memory = all.reduce((sum, feature) => sum + (feature.memory ?? 0), 0);
  const oninput = (event) => changed((store.filter = event.target.value));
  return h(
    "nav.list",
    { "aria-label": "Features" },
    h("input", {
      id: "filter",
      type: "search",
      placeholder: "Filter by name, task or state",
      "aria-label": "Filter",
      value: store.filter,
      oninput,
    }),
    shown.length
      ? h(
          "ul",
          null,
          shown.map((feature) => row(feature, current)),
        )
      : nothing("No feature matches."),
    h(
      "footer",
      null,
      h("span", null, shown.length < all.length && `${shown.length} of `, count(all.length, "feature")),
      memory > 0 &&
        h("span", null, `${all.some((feature) => feature.memory === null) ? "at least " : ""}${bytes(memory)} in use`),
    ),
  );
}

function toolbar({ name, state }, busy) {
  const action = (label, title, onclick, kind) => button(label, onclick, { busy, title, kind });
  const play = (playbook) => () => act(playbook, { feature: name });
  return h(
    "div.tools",
    { role: "group", "aria-label": "Actions" },
    action(
      "Up",
      "Start it, and repair whatever differs",
      play("up"),
      state === "healthy" || busy ? "plain" : "primary",
    ),
    action("Pause", "Free its memory, and keep its containers", play("pause")),
    action("Down", "Stop it, and keep its source and data", play("down")),
    action("Snapshot", "Save a copy of its data", () => askToSnapshot(name)),
    action("Remove", "Delete its worktrees and data", () => askToRemove(name), "plain.risky"),
  );
}

function health({ state, reason, restarts, last_exit, stale }) {
  const code = last_exit === null ? "" : `, last exit code ${last_exit}`;
  return [
    badge(state),
    remark(reason),
    restarts > 0 && remark(count(restarts, "restart") + code),
    stale && h("p.remark", null, h("span.changed", null, "Stale: "), stale),
  ];
}

function servicesTable(feature, busy) {
  if (!feature.services.length) return nothing(busy ? "Its services are on their way." : "It has no services.");
  const restart = (service) => () => act("restart", { feature: feature.name, service });
  const rows = feature.services.map((service) => [
    service.name,
    [h("b", null, service.name), " ", h("span.faint", null, service.runtime)],
    health(service),
    [address(service.url), Object.values(service.more_urls ?? {}).map((url) => h("div", null, address(url)))],
    h("code", null, service.address ?? "–"),
    bytes(service.memory),
    button("Restart", restart(service.name), { kind: "ghost", busy, "aria-label": `Restart ${service.name}` }),
  ]);
  return table(["Service", "Health", "URL", "Address", ">Memory", ">"], rows);
}

function reposTable(repos) {
  const cells = (repo) => [
    h("code", null, repo.branch ?? `detached at ${repo.commit?.slice(0, 8)}`),
    repo.ahead === null ? "?" : count(repo.ahead, "commit"),
    repo.dirty ? h("span.changed", null, `${repo.changes} uncommitted`) : h("span.faint", null, "none"),
  ];
  const rows = repos.map((repo) => [
    repo.name,
    h("b", null, repo.name),
    ...(repo.error ? [remark(repo.error), "?", "?"] : cells(repo)),
  ]);
  return table(["Repo", "Branch", "Ahead", "Changes"], rows);
}

function output(feature) {
  const isNotes = here().tab === "notes";
  const tab = (name, isCurrent, ...label) =>
    h("a", { href: placeOf(feature.name, name), "aria-current": isCurrent && "page" }, label);
  const notes = feature.work?.notes > 0 && h("span.count", null, feature.work.notes);
  const tabs = h(
    "nav.tabs",
    { "aria-label": "Output" },
    tab("logs", !isNotes, "Logs"),
    tab("notes", isNotes, "Notes", notes),
  );
  return h(
    "section.card.output",
    { "data-key": "output" },
    h("header", null, tabs, !isNotes && feature.services.length > 0 && logTools(feature)),
    isNotes ? notesView(feature) : logView(feature),
  );
}

function detail(feature) {
  const job = jobOn(feature.name);
  const busy = Boolean(job);
  const forwards = store.parts.status.data.forwards.filter((forward) => forward.features.includes(feature.slug));
  const facts = [feature.work_type, feature.issue_id, feature.slot && `slot ${feature.slot}`].filter(Boolean);
  return h(
    "main.detail",
    { "data-key": feature.name },
    h("a.back", { href: "#/" }, "← All features"),
    h(
      "header",
      null,
      h("div.title", null, h("h1", null, feature.name), job ? busyBadge(job) : badge(feature.state)),
      toolbar(feature, busy),
    ),
    feature.task && h("p.task", null, feature.task),
    feature.description && h("p.faint.description", null, feature.description),
    h(
      "p.facts",
      null,
      facts.map((fact) => h("span", null, fact)),
      feature.workspace && h("code", { title: feature.workspace }, feature.folder),
    ),
    phaseView(feature),
    job
      ? progress(job)
      : aftermath(lastJob((each) => each.subject === feature.name && (each.action !== "create" || each.steps.length))),
    feature.error && !busy && notice("bad", "This feature is broken", feature.error),
    h("section.card", { "data-key": "services", "aria-label": "Services" }, servicesTable(feature, busy)),
    feature.repos.length > 0 &&
      h("section.card", { "data-key": "repos", "aria-label": "Branches" }, reposTable(feature.repos)),
    forwards.length > 0 && card("Forwards", null, forwardsTable(forwards)),
    feature.workspace && output(feature),
  );
}

function welcome() {
  return h(
    "main.blank",
    null,
    h("img", { src: "/static/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", null, "No features yet"),
    h("p", null, "A feature is a branch with its own running copy of the stack: source, ports, data and URLs."),
    button("Create a feature", askToCreate, { kind: "primary" }),
    h("p.faint", null, "Or, in a repo: ", h("code", null, "werkmeister up my-feature")),
  );
}

function absent(name) {
  const hint = h("p.faint", null, "It may have been removed. Pick another from the list.");
  return h("main.detail", null, h("div.blank", null, h("h1", null, `No feature is named "${name}"`), hint));
}

export function featuresView() {
  const status = store.parts.status;
  if (!status)
    return h("div.split.loading", null, h("div.list", null, skeleton(6)), h("main.detail", null, skeleton(4)));
  if (status.error) {
    const hint = remark("The sandboxes themselves may be running. This page recovers by itself once that is mended.");
    return h("main.sheet", null, notice("bad", "Could not read the features", status.error), hint);
  }
  if (!everyone().length) return welcome();
  const current = chosen();
  return h(
    "div.split",
    { "data-shows": current?.name === here().name ? "detail" : "list" },
    sidebar(current),
    current ? detail(current) : here().name && absent(here().name),
  );
}

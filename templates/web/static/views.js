// Keeping the page in step with its address, as in #memories?q=refund&type=decision&id=….

import { pointerIsUp, replace } from "./dom.js";
import { fitGraph } from "./graph.js";
import { complain, explanation } from "./notices.js";
import * as selection from "./selection.js";
import { call, latest, lines } from "./server.js";

const main = document.getElementById("view");
const only = (params, ...names) =>
  Object.fromEntries(names.filter((name) => params.get(name)).map((name) => [name, params.get(name)]));

// A view is a frame and its parts, each with the arguments of its call. A part fills the element
// that has its call's name as id. A frame with parts holds the fields that the person types in, so
// nothing in it depends on the store, and a refresh leaves it alone.
const VIEWS = {
  memories: {
    frame: () => ({}),
    rows: (params) => only(params, "q", "type", "status", "freshness", "author", "page"),
    detail: (params) => selection.currentId() && { id: selection.currentId(), ...only(params, "revisions") },
    authors: () => ({}),
  },
  stale: { frame: (params) => only(params, "page") },
  conflicts: { frame: (params) => only(params, "page") },
  graph: {
    frame: (params) => only(params, "show"),
    picture: (params) => only(params, "show", "focus", "q"),
  },
  pack: {
    frame: () => ({}),
    preview: (params) => ({ ...only(params, "task", "maxTokens"), files: lines(params.get("files") ?? "") }),
  },
  team: { frame: (params) => only(params, "page") },
  inbox: { frame: () => ({}) },
  activity: { frame: (params) => only(params, "page") },
};

const filledBy = new WeakMap(); // for each element, the call that filled it
let edition = 0; // grows when what is shown may be out of date
let counted = Promise.resolve();

export const narrow = matchMedia("(max-width: 860px)"); // the list and a memory take turns

export function route() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { view: Object.hasOwn(VIEWS, view) ? view : "memories", params: new URLSearchParams(query) };
}

export function go(view, params, { push = false } = {}) {
  const query = new URLSearchParams([...new URLSearchParams(params)].filter(([, value]) => value));
  history[push ? "pushState" : "replaceState"](null, "", `#${view}${query.size ? "?" : ""}${query}`);
  return show();
}

export function amend(changes, options) {
  const { view, params } = route();
  return go(view, { ...Object.fromEntries(params), ...changes }, options);
}

// Read everything again. With `recheck`, pm first compares every memory with the files.
export function refresh({ recheck = false } = {}) {
  edition += 1;
  counted = count(recheck).catch((error) => complain(error, "Not up to date"));
  return show();
}

async function count(recheck) {
  const counts = await call("counts", { recheck });
  await pointerIsUp();
  for (const [name, number] of Object.entries(counts)) {
    document.querySelector(`[data-count=${name}]`).textContent = number ? number.toLocaleString("en") : "";
  }
}

export function show() {
  // The link to the preview leads back to the task that was last typed.
  if (route().view === "pack") document.querySelector("[data-view=pack]").href = location.hash;
  return update();
}

const update = latest(async () => {
  const { view, params } = route();
  const { frame, ...parts } = VIEWS[view];
  const hasParts = Object.keys(parts).length > 0;
  const address = location.hash;
  main.ariaBusy = "true";
  for (const link of document.querySelectorAll("[data-view]")) {
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  if (view === "stale" || params.get("freshness")) await counted;
  const isNewFrame = await fill(main, view, frame(params), { isFixed: hasParts });
  if (isNewFrame) selection.startOver();
  if (address === location.hash) fillForm(params);
  for (const [name, args] of Object.entries(parts)) {
    const element = document.getElementById(name);
    if (!element || address !== location.hash) break;
    const isNew = await fill(element, name, args(params));
    if (name === "rows") openRow(route().params.get("id"), isNew);
    if (name === "picture") fitGraph({ startOver: isNew });
  }
  if (address === location.hash) fillForm(params);
  main.classList.toggle("opened", params.has("id"));
  main.dataset.address = address;
  main.ariaBusy = String(address !== location.hash);
});

function openRow(id, isNewList) {
  if (isNewList || !selection.currentId()) {
    selection.startOver(id);
    if (id) selection.currentItem()?.scrollIntoView({ block: "nearest" });
  } else if (id) {
    selection.setCurrent(id);
  }
}

// Returns whether the element now shows something else, and not a later state of the same thing.
async function fill(element, name, args, { isFixed = false } = {}) {
  const request = JSON.stringify([name, args]);
  const subject = JSON.stringify([name, { ...args, revisions: undefined }]);
  const before = filledBy.get(element);
  if (before?.request === request && (isFixed || before.edition === edition)) return false;
  const asked = { request, subject, edition };
  const isNew = subject !== before?.subject;
  try {
    const html = args ? (await call(name, args)).html : "";
    if (isNew || html !== before.html) {
      if (!isNew) await pointerIsUp();
      replace(element, html, !isNew);
    }
    filledBy.set(element, { ...asked, html });
  } catch (error) {
    const message = explanation("Not shown", error.message);
    const callout = Object.assign(document.createElement("div"), { className: "callout danger failed" });
    callout.append(message);
    element.replaceChildren(callout);
    filledBy.delete(element);
  }
  selection.paint();
  return isNew;
}

function fillForm(params) {
  for (const field of main.querySelector("[data-live]")?.elements ?? []) {
    const value = params.get(field.name) ?? "";
    if (field.options && ![...field.options].some((option) => option.value === value)) {
      field.add(new Option(value, value));
    }
    if (field.value !== value) field.value = value;
    field.classList.toggle("set", Boolean(value));
  }
}

// Make an item the current one. In the list of memories, that opens it.
export function choose(item, options) {
  selection.setCurrent(item.dataset.item);
  if (item.matches(".entry")) amend({ id: item.dataset.item, revisions: "" }, options);
}

export function step(direction) {
  const item = selection.neighbour(direction);
  if (narrow.matches) selection.setCurrent(item.dataset.item);
  else choose(item);
  selection.focusCurrent();
}

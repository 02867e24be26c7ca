// Starting the page, and its keys. Controls name their shortcut in the templates.

import "./actions.js";
import { isOpening, reopenEditor } from "./editor.js";
import { panGraph } from "./graph.js";
import { hideNotice } from "./notices.js";
import * as selection from "./selection.js";
import { choose, go, narrow, refresh, route, show, step } from "./views.js";

const main = document.getElementById("view");
const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };
let isOpeningSearch = false;

main.addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  choose(row.closest("[data-item]"), { push: narrow.matches });
});

// Nothing scrolls here: focus comes between the press and the release of a click.
main.addEventListener("focusin", ({ target }) => {
  const card = target.closest(".card[data-item]");
  if (card) choose(card);
});

main.addEventListener("input", ({ target }) => {
  if (target.form) go(route().view, new FormData(target.form));
});
main.addEventListener("submit", (event) => event.preventDefault());

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  // Letters typed before a field has appeared are not shortcuts: "retry" must retire nothing.
  if (isOpeningSearch || isOpening()) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) onKeyInField(event);
  else onKey(event);
});

async function onKeyInField(event) {
  const { key, target } = event;
  const goesToResults = target.name === "q" && (key === "ArrowDown" || key === "Enter");
  if (key !== "Escape" && !goesToResults) return;
  event.preventDefault();
  target.blur();
  await show();
  selection.focusCurrent();
}

async function onKey(event) {
  const { key, target } = event;
  const isArrow = key.startsWith("Arrow");
  if (isArrow && target.closest("#detail, aside")) return; // they scroll it
  if (isArrow && panGraph(key)) {
    event.preventDefault();
  } else if (key in STEPS && main.querySelector("[data-item]")) {
    event.preventDefault();
    step(STEPS[key]);
  } else if (key === "/") {
    event.preventDefault();
    await focusSearch();
  } else if (key.length === 1 && !event.repeat) {
    await useShortcut(key);
  }
}

async function useShortcut(key) {
  const meantFor = selection.currentId();
  if (isLoadingAnother() && !shortcut(key)?.closest(".sidebar, .entry")) {
    await show();
    if (isOpening() || selection.currentId() !== meantFor) return;
  }
  shortcut(key)?.click();
}

// Whether the buttons on screen are still those of the memory or view that the person has left.
// During a mere refresh they are the right ones: they carry what the person saw.
function isLoadingAnother() {
  const open = main.querySelector("#detail article")?.dataset.id;
  const isOtherMemory = route().view === "memories" && open !== selection.currentId();
  return main.ariaBusy === "true" && (isOtherMemory || main.dataset.address !== location.hash);
}

async function focusSearch() {
  isOpeningSearch = true;
  try {
    if (!shortcut("/")) await go("memories", {}, { push: true });
  } finally {
    isOpeningSearch = false;
  }
  shortcut("/")?.focus();
  shortcut("/")?.select();
}

// The control for a key: the current item's own, or one in sight that belongs to no item.
function shortcut(key) {
  return [...document.querySelectorAll("[data-key]")].find(
    (each) =>
      each.dataset.key === key &&
      !each.closest("[data-item]:not([aria-current])") &&
      (each.checkVisibility() || each.closest(".sidebar, .bulk")),
  );
}

// Files and memories change while the person is in their editor or terminal.
addEventListener("focus", () => refresh({ recheck: true }));
addEventListener("hashchange", () => {
  hideNotice({ unlessLasting: true });
  refresh({ recheck: route().view === "stale" });
});

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
refresh({ recheck: true });
reopenEditor();

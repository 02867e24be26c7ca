// What buttons do. Each names its action in the templates, with what the action needs.

import { openEditor, sendDrafts } from "./editor.js";
import { askWhatWasMissing, takeAddition } from "./missing.js";
import { agrees, complain, hideNotice, tell } from "./notices.js";
import * as selection from "./selection.js";
import { change } from "./server.js";
import { amend, narrow, refresh, route } from "./views.js";

const SECOND_TAP_MS = 500;
const SECOND_TAP_PIXELS = 30;
const root = document.documentElement;
let writing = null;
let lastTap = null;

// Until the view has caught up with one change, its buttons are out of date, and do nothing.
// Undo comes with the notice, so it waits its turn.
async function write(name, args) {
  if (name === "undo" && writing?.name !== "undo") await writing?.done;
  if (!writing) writing = { name, done: send(name, args).finally(() => (writing = null)) };
}

async function send(name, args) {
  try {
    await sendDrafts(); // a candidate that has one is not accepted as it was
    const { id, html, copies, drafted } = await change(name, args);
    if (drafted) return await openEditor({ candidate: drafted }, args.visibility && { visibility: args.visibility });
    tell(html);
    if (name.endsWith("Many") || args.ids?.length > 1) selection.clearPicks();
    const open = id ?? copies?.[selection.currentId()];
    if (open && (name === "undo" || copies)) selection.setCurrent(open);
    if (open && route().view === "memories" && !narrow.matches) amend({ id: open }); // it stays open
  } catch (error) {
    complain(error);
  } finally {
    await refresh();
  }
}

const pickedIds = () => Object.keys(selection.picked());

const ACTIONS = {
  add: () => openEditor({}),
  edit: ({ id }) => openEditor({ id }),
  editCandidate: ({ id }) => openEditor({ candidate: id }),
  keep: ({ id, keep, seen }) => write("settle", { id, keep, seen }),
  undo: ({ steps }) => write("undo", { steps: JSON.parse(steps) }),
  revert: ({ revisions }) => write("revert", { revisions: revisions.split(" ") }),
  markSeen: () => write("markSeen", {}),
  retireMany: () => write("retireMany", { picked: selection.picked() }),
  shareMany: () => write("shareMany", { picked: selection.picked() }),
  accept: ({ id, visibility }) => write("accept", { ids: [id], visibility }),
  acceptMany: ({ visibility }) => write("accept", { ids: pickedIds(), visibility }),
  dismiss: ({ id }) => write("dismiss", { ids: [id] }),
  dismissMany: () => write("dismiss", { ids: pickedIds() }),
  missing: ({ trace }) => askWhatWasMissing(trace),
  label: ({ trace, id, verdict }) => write("label", { trace, id, verdict }),
  labelMissing({ trace, id }) {
    const add = takeAddition();
    if (add) write("label", { trace, id, verdict: "missing", add });
  },
  earlier: ({ revisions }) => amend({ revisions }),
  back: () => amend({ id: "", revisions: "" }),
  keys: () => document.getElementById("keys").showModal(),
  closeDialog: (_, button) => button.closest("dialog").close(),
  hideNotice: () => hideNotice(),
  async copy(_, button) {
    await navigator.clipboard.writeText(document.getElementById("pack").textContent);
    button.lastElementChild.textContent = "Copied";
  },
  theme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    localStorage.theme = root.dataset.theme;
  },
};

const changeMemory = ({ action, id, seen }) => write("act", { action, id, seen });

// When a card leaves a queue, the next one slides under the pointer and would get a second tap.
function isSecondTap(event, button) {
  if (event.detail === 0) return false; // a key, not a pointer
  const tap = { x: event.clientX, y: event.clientY, at: Date.now() };
  const isNear = lastTap && Math.hypot(tap.x - lastTap.x, tap.y - lastTap.y) < SECOND_TAP_PIXELS;
  if (event.detail > 1 || (isNear && tap.at - lastTap.at < SECOND_TAP_MS)) return true;
  lastTap = button.closest(".card[data-item]") ? tap : null;
  return false;
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-action]");
  if (!button || isSecondTap(event, button)) return;
  try {
    if (button.dataset.ask && !(await agrees(button))) return;
    await (ACTIONS[button.dataset.action] ?? changeMemory)(button.dataset, button);
  } catch (error) {
    complain(error);
  }
});

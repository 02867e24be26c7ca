// The dialog that adds or edits a memory. What is typed stays until it is saved or discarded.

import { agrees, complain, explanation, tell } from "./notices.js";
import { setCurrent } from "./selection.js";
import { call, change, latest, lines } from "./server.js";
import { amend, go, refresh, route } from "./views.js";

const dialog = document.getElementById("editor");
// The open form. `target` is {}, {id}, {supersedes} or {candidate}, `initial` has the values that
// it started with, and `seen` stands for the memory as it was when the person began to type.
let session = null;
let opening = false;
const unsentDrafts = new Map(); // by form; null deletes one

// Drafts belong to a tab. A duplicated tab copies sessionStorage, so the name is kept there only
// from the end of one page to the start of the next.
const tab = sessionStorage.tab ?? crypto.randomUUID();
addEventListener("pageshow", () => sessionStorage.removeItem("tab"));
addEventListener("pagehide", () => (sessionStorage.tab = tab));

const form = () => dialog.querySelector("form");
const values = () => Object.fromEntries(new FormData(form()));
const differences = (now, before) =>
  Object.fromEntries(Object.entries(now).filter(([name, value]) => value !== (before[name] ?? "")));
const changes = () => differences(values(), session.initial);
const hasChanges = () => Object.keys(changes()).length > 0;

export const isOpening = () => opening;

// `carried` has changes from another form, which start this one off, and `seen` is that form's.
export async function openEditor(target, carried = {}, seen = undefined) {
  if (opening) return;
  opening = true;
  try {
    const key = JSON.stringify(target);
    await sendDrafts();
    const [{ html }, { draft, isInAnotherTab }] = await Promise.all([
      call("editor", target),
      call("draft", { form: key, tab }),
    ]);
    if (session) rememberDraft(null); // its changes move to the new form
    dialog.innerHTML = html;
    showFieldsOfType();
    session = { target, key, initial: values(), seen: seen ?? draft?.seen ?? form().dataset.seen };
    enter({ ...draft?.changes, ...carried });
    dialog.querySelector(".draft").hidden = !draft;
    dialog.querySelector(".elsewhere").hidden = !isInAnotherTab || hasChanges();
    rememberDraft();
    showMatches();
    sessionStorage.openForm = key;
    if (!dialog.open) dialog.showModal();
    form().elements.title.focus();
  } finally {
    opening = false;
  }
}

// After a reload. The form's memory may be gone by now.
export async function reopenEditor() {
  if (!sessionStorage.openForm) return;
  try {
    await openEditor(JSON.parse(sessionStorage.openForm));
  } catch (error) {
    close();
    complain(error, "Your draft was not reopened");
  }
}

function close() {
  if (session?.target.candidate) sendDrafts().then(refresh, () => {}); // its card says if it has a draft
  session = null;
  sessionStorage.removeItem("openForm");
  dialog.close();
  dialog.replaceChildren(); // what was typed may hold a secret
}

function enter(typed) {
  for (const [name, value] of Object.entries(typed)) {
    const field = form().elements[name];
    const cannotTakeIt = field?.options && ![...field.options].some((option) => option.value === value);
    if (field && !cannotTakeIt) field.value = value;
  }
  session.choseVisibility = "visibility" in changes();
  showFieldsOfType();
}

function showFieldsOfType() {
  const { fields } = (form().elements.type?.selectedOptions[0] ?? form()).dataset;
  for (const label of dialog.querySelectorAll("[data-field]")) {
    label.hidden = label.control.disabled = !fields.split(" ").includes(label.dataset.field);
  }
}

function withLists(typed) {
  for (const { name } of form().querySelectorAll("[data-lines]")) {
    if (name in typed) typed[name] = lines(typed[name]);
  }
  return typed;
}

// What a rule's check matches in today's code, so that a bad pattern shows as it is typed.
const showMatches = latest(async () => {
  if (!session) return;
  const place = dialog.querySelector(".matches");
  const { files, forbidText = [], forbidCommands = [], alsoChange = [] } = withLists(values());
  const check = { forbidText, forbidCommands, alsoChange };
  if (!Object.values(check).flat().length) return place.replaceChildren();
  try {
    place.innerHTML = (await call("matches", { files, ...check })).html;
  } catch (error) {
    place.replaceChildren(explanation("Not compared", error.message));
  }
});

// Drafts

function currentDraft() {
  const { target, seen } = session;
  if (!hasChanges()) return null;
  // A candidate may leave the inbox at any time, so its draft has to stand alone.
  if (target.candidate) return { changes: values(), candidate: target.candidate };
  return { changes: changes(), seen, memory: target.id ?? target.supersedes };
}

function rememberDraft(draft = currentDraft()) {
  unsentDrafts.set(session.key, draft);
  sendDrafts().catch(() => {}); // a save would meet the same fault, and report it
}

export const sendDrafts = latest(async () => {
  for (const [form, draft] of unsentDrafts) {
    unsentDrafts.delete(form);
    await call("draft", { form, tab, draft });
  }
});

addEventListener("pagehide", () => {
  if (!session || !hasChanges()) return;
  call("draft", { form: session.key, tab, draft: currentDraft() }, { keepalive: true }).catch(() => {});
});

async function takeDraft() {
  const { target, key } = session;
  await sendDrafts();
  await call("draft", { form: key, tab, take: true });
  await openEditor(target);
}

function discard() {
  rememberDraft(null);
  close();
}

// Saving

// `consent` comes from the button of a refusal, and holds for this one try. So no key, however
// long it is held, saves over something that the person has not read.
async function save(consent = {}) {
  const { target, key, seen } = session;
  const isEdit = "id" in target;
  if (isEdit && !hasChanges()) return discard();
  const args = withLists(isEdit ? changes() : values());
  if ("guard" in args) args.guardSeen = session.initial.guard;
  const sent = values();
  const saved = await change(isEdit ? "edit" : "add", { ...args, ...target, seen, ...consent });
  tell(saved.html);
  // The person may have typed on, or closed the form, while it was being saved.
  const typedSince = session ? differences(values(), sent) : {};
  unsentDrafts.set(key, null);
  if (Object.keys(typedSince).length) await openEditor({ id: saved.id }, typedSince);
  else close();
  sendDrafts().catch(() => {});
  if (isEdit && route().view === "memories") amend({ id: saved.id });
  else if (!isEdit && !target.candidate) go("memories", { id: saved.id }, { push: true });
  refresh();
}

async function purge(button) {
  if (!(await agrees(button))) return;
  tell((await change("purge", { id: session.target.id, seen: session.seen })).html);
  discard();
  setCurrent(null);
  amend({ id: "" });
  refresh();
}

async function attempt(work, lead = "Not saved") {
  if (session.isBusy) return;
  const own = session;
  own.isBusy = true;
  try {
    await work();
  } catch (error) {
    if (session) warn(error.html ?? explanation(error.lead ?? lead, error.message));
    if (error.html) refresh();
  } finally {
    own.isBusy = false;
  }
}

// `content` is an element, or HTML from pm.
function warn(content) {
  const alert = dialog.querySelector("[role=alert]");
  if (typeof content === "string") alert.innerHTML = content;
  else alert.replaceChildren(content);
  alert.hidden = false;
  alert.scrollIntoView({ block: "nearest" });
}

const BUTTONS = {
  close,
  discard,
  take: () => attempt(takeDraft, "Not opened"),
  purge: (button) => attempt(() => purge(button), "Not purged"),
  supersede: () => attempt(supersede, "Not opened"),
  reopen: ({ dataset: { id } }) => attempt(() => reopen(id), "Not opened"),
  insist: ({ dataset: { form: _, ...consent } }) => attempt(() => save(consent)),
};

// A successor has its predecessor's visibility, so text that was meant to be private would sync.
function supersede() {
  const typed = changes();
  if ("visibility" in typed || "guard" in typed) {
    throw new Error("a successor cannot take another visibility or guard. Save that change first, or undo it.");
  }
  return openEditor({ supersedes: session.target.id }, typed, session.seen);
}

// Take the changes to the form of a memory as it is now.
function reopen(id) {
  if (id === session.target.id) rememberDraft(null);
  return openEditor({ id }, changes());
}

dialog.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-form]");
  if (button && detail <= 1) BUTTONS[button.dataset.form](button);
});

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(save);
});

dialog.addEventListener("input", ({ target }) => {
  if (target.name === "visibility") session.choseVisibility = true;
  if (target.name === "type") {
    showFieldsOfType();
    const { visibility } = form().elements;
    const isFree = !session.choseVisibility && visibility.options.length > 1;
    if (isFree) visibility.value = target.selectedOptions[0].dataset.visibility;
  }
  if (target.matches("[data-lines], [name=type]")) showMatches();
  session.wasWarned = false;
  dialog.querySelector(".elsewhere").hidden = true; // it would replace what is being typed
  rememberDraft();
});

dialog.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!event.repeat) form().requestSubmit();
  } else if (event.key === "Escape" && hasChanges() && !session.wasWarned) {
    event.preventDefault();
    session.wasWarned = true;
    warn(explanation("This is not saved", "press Esc again to close it. It is kept as a draft."));
  }
});

dialog.addEventListener("close", () => dialog.open || close());

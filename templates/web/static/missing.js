// The dialog that finds the memory which a delivery should have brought.

import { explanation } from "./notices.js";
import { call, latest } from "./server.js";

const CAPTIONS = { when: "Words to add to when it applies", files: "A path or glob to add to its files" };
const dialog = document.getElementById("missing");
const search = dialog.querySelector("input");
const addition = dialog.querySelector("[name=add]");
const results = dialog.querySelector("[data-results]");
let trace = null;

export async function askWhatWasMissing(id) {
  const { field, text } = await call("missing", { trace: id });
  dialog.querySelector("[data-caption]").textContent = CAPTIONS[field];
  addition.value = text;
  trace = id;
  search.value = "";
  results.replaceChildren();
  dialog.showModal();
}

// What the memory will gain, which closes the dialog. If that is still empty, it asks for it.
export function takeAddition() {
  if (!addition.reportValidity()) return null;
  dialog.close();
  return addition.value;
}

const find = latest(async () => {
  try {
    results.innerHTML = (await call("missing", { trace, q: search.value })).html;
  } catch (error) {
    results.replaceChildren(explanation("Not shown", error.message));
  }
});

search.addEventListener("input", find);

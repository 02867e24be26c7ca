// The dialog that finds the memory which a delivery should have brought.

import { explanation } from "./notices.js";
import { call, latest } from "./server.js";

const dialog = document.getElementById("missing");
const search = dialog.querySelector("input");
const results = dialog.querySelector("[data-results]");
let trace = null;

export function askWhatWasMissing(id) {
  trace = id;
  search.value = "";
  results.replaceChildren();
  dialog.showModal();
}

const find = latest(async () => {
  try {
    results.innerHTML = (await call("missing", { trace, q: search.value })).html;
  } catch (error) {
    results.replaceChildren(explanation("Not shown", error.message));
  }
});

search.addEventListener("input", find);

// Which item of a list is the current one, and which are ticked for a change to many.

const main = document.getElementById("view");
const items = () => [...main.querySelectorAll("[data-item]")];
const boxes = () => [...main.querySelectorAll("[data-pick]")];
const focusable = (item) => item.querySelector(".row") ?? item;

let current = null; // an id. Only the person changes it: never what arrives in the list.
let position = 0; // where the current item is or last was, so that `j` goes on from there
const picks = new Map(); // for each ticked id, what the person saw of it when they ticked it

export const currentId = () => current;
export const currentItem = () => items().find((item) => item.dataset.item === current);
export const picked = () => Object.fromEntries(picks);

export function setCurrent(id) {
  current = id;
  paint();
}

// For a list that the person has just asked for.
export function startOver(id) {
  picks.clear();
  position = 0;
  setCurrent(id ?? items()[0]?.dataset.item ?? null);
}

export function clearPicks() {
  picks.clear();
  paint();
}

export function focusCurrent() {
  const item = currentItem();
  if (item) focusable(item).focus({ preventScroll: true });
  item?.scrollIntoView({ block: "nearest" });
}

// The next item, or the previous for -1. Once the current one has left, its neighbour.
export function neighbour(direction) {
  const all = items();
  const hasLeft = !currentItem();
  const index = hasLeft && direction > 0 ? position : position + direction;
  return all[Math.max(0, Math.min(index, all.length - 1))];
}

export function paint() {
  const all = items();
  const item = currentItem();
  if (item) position = all.indexOf(item);
  for (const each of all) {
    each.ariaCurrent = each === item ? "true" : null;
    const tabIndex = each === (item ?? all[0]) ? 0 : -1;
    for (const control of [focusable(each), ...each.querySelectorAll("[data-pick]")]) control.tabIndex = tabIndex;
  }
  paintPicks();
}

function paintPicks() {
  const listed = new Set(boxes().map((box) => box.dataset.pick));
  for (const id of picks.keys()) if (!listed.has(id)) picks.delete(id);
  for (const box of boxes()) box.checked = picks.has(box.dataset.pick);
  const bar = main.querySelector(".bulk");
  if (!bar) return;
  bar.classList.toggle("active", picks.size > 0);
  bar.querySelector("[data-picked]").textContent = picks.size ? `${picks.size} selected` : "Select all";
  const all = bar.querySelector("[data-pick-all]");
  all.checked = picks.size > 0 && picks.size === listed.size;
  all.indeterminate = picks.size > 0 && !all.checked;
  for (const button of bar.querySelectorAll("button")) button.disabled = !picks.size;
}

main.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-pick], [data-pick-all]")) return;
  for (const { dataset } of target.matches("[data-pick]") ? [target] : boxes()) {
    if (!target.checked) picks.delete(dataset.pick);
    else if (!picks.has(dataset.pick)) picks.set(dataset.pick, dataset.seen);
  }
  paintPicks();
});

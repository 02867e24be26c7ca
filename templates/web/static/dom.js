// Putting new HTML on the page without taking anything from under the person's hands.

const LONGEST_PRESS_MS = 2000;
const CLICK_FOLLOWS_MS = 60; // on a touch screen, the click comes a moment after the release
let pressEnded = Promise.resolve();

// A click is lost if its button is replaced between press and release.
document.addEventListener("pointerdown", ({ button, target }) => {
  if (button !== 0 || target.closest("select")) return;
  pressEnded = new Promise((resolve) => {
    setTimeout(resolve, LONGEST_PRESS_MS);
    for (const type of ["pointerup", "pointercancel"]) {
      document.addEventListener(type, () => setTimeout(resolve, CLICK_FOLLOWS_MS), { once: true });
    }
  });
});

export const pointerIsUp = () => pressEnded;

// With `isSameThing`, the new HTML is a later state of the old, and keeps its scroll position.
export function replace(element, html, isSameThing) {
  const scrolled = [element, ...element.querySelectorAll("aside")].map((each) => each.scrollTop);
  const details = new Map([...element.querySelectorAll("details[id]")].map((each) => [each.id, each.open]));
  const focused = document.activeElement;
  const hadFocus = focused !== element && element.contains(focused) ? identity(focused) : null;

  element.innerHTML = html;

  for (const each of element.querySelectorAll("details[id]")) each.open = details.get(each.id) ?? each.open;
  [element, ...element.querySelectorAll("aside")].forEach((each, index) => {
    each.scrollTop = isSameThing ? (scrolled[index] ?? 0) : 0;
  });
  if (hadFocus) {
    const controls = [...element.querySelectorAll("a, button, input, summary, [tabindex]")];
    controls.find((each) => identity(each) === hadFocus)?.focus({ preventScroll: true });
  }
}

// What makes a control the same one in two renderings. Pin and Unpin share their key.
function identity(control) {
  const { seen, revisions, verdict, action, key, node, ...rest } = control.dataset;
  const owner = control.closest("[data-item], details[id]");
  const names = [control.tagName, control.getAttribute("href"), owner?.dataset.item ?? owner?.id];
  return JSON.stringify([...names, key ?? action, verdict && control.textContent, rest]);
}

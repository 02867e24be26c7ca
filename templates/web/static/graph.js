// Moving about the graph's picture, which pm has already laid out.

const READABLE = 0.9; // the smallest scale at which a picture opens. Its labels are then 11 px.
const LARGEST = 3;
const ZOOM_STEP = 1.33;
const DRAG_PIXELS = 4;
const KEY_PIXELS = 80;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let camera = { x: 0, y: 0, scale: 1 }; // the picture's point that is in the middle of the window
const pointers = new Map(); // where each finger, or the mouse, last was
const graph = () => document.querySelector("svg.graph");
const resizes = new ResizeObserver(() => graph() && look(camera));

function wholePicture() {
  const [x, y, width, height] = graph().dataset.box.split(" ").map(Number);
  const frame = graph().getBoundingClientRect();
  const scale = Math.min(frame.width / width, frame.height / height, 1);
  return { x: x + width / 2, y: y + height / 2, width, height, scale };
}

function look({ x, y, scale }) {
  const whole = wholePicture();
  const within = (value, middle, size) => Math.max(middle - size / 2, Math.min(value, middle + size / 2));
  camera = { x: within(x, whole.x, whole.width), y: within(y, whole.y, whole.height), scale };
  const frame = graph().getBoundingClientRect();
  const [width, height] = [frame.width / scale, frame.height / scale];
  graph().setAttribute("viewBox", `${camera.x - width / 2} ${camera.y - height / 2} ${width} ${height}`);
}

// All of the picture if its labels can then be read, and otherwise the part with the open node.
function firstLook() {
  const whole = wholePicture();
  const scale = Math.max(whole.scale, READABLE);
  const frame = graph().getBoundingClientRect();
  const open = graph().querySelector(".node.open")?.transform.baseVal[0].matrix ?? { e: whole.x, f: whole.y };
  const toward = (wanted, middle, size, room) => {
    const slack = Math.max(size - room / scale, 0) / 2;
    return Math.max(middle - slack, Math.min(wanted, middle + slack));
  };
  look({
    x: toward(open.e, whole.x, whole.width, frame.width),
    y: toward(open.f, whole.y, whole.height, frame.height),
    scale,
  });
}

// Called whenever the picture may have been drawn anew.
export function fitGraph({ startOver }) {
  resizes.disconnect();
  if (!graph()) return;
  resizes.observe(graph());
  graph().addEventListener("wheel", onWheel, { passive: false });
  if (startOver) firstLook();
  else look(camera);
}

function pan(right, down) {
  look({ ...camera, x: camera.x + right / camera.scale, y: camera.y + down / camera.scale });
}

// Returns whether there is a graph to move.
export function panGraph(key) {
  if (graph()) pan(...ARROWS[key].map((direction) => direction * KEY_PIXELS));
  return Boolean(graph());
}

function fromMiddle({ x, y }) {
  const frame = graph().getBoundingClientRect();
  return { x: x - frame.left - frame.width / 2, y: y - frame.top - frame.height / 2 };
}

// The point of the picture at `about`, a place in the window, stays where it is.
function zoom(factor, about) {
  const smallest = Math.min(wholePicture().scale, READABLE);
  const scale = Math.max(smallest, Math.min(camera.scale * factor, LARGEST));
  const offset = about ? fromMiddle(about) : { x: 0, y: 0 };
  const shift = 1 / camera.scale - 1 / scale;
  look({ x: camera.x + offset.x * shift, y: camera.y + offset.y * shift, scale });
}

function onWheel(event) {
  event.preventDefault();
  const speed = event.ctrlKey ? 100 : 500; // a touchpad's pinch comes as small turns with Ctrl
  zoom(Math.exp(-event.deltaY / speed), { x: event.clientX, y: event.clientY });
}

document.addEventListener("click", ({ target }) => {
  const how = target.closest("[data-zoom]")?.dataset.zoom;
  if (how === "fit") look(wholePicture());
  else if (how) zoom(how === "in" ? ZOOM_STEP : 1 / ZOOM_STEP);
});

// Dragging and pinching

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

document.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !event.target.closest("svg.graph")) return;
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY, isDragging: false });
});

document.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last || !graph()) return;
  const now = { x: event.clientX, y: event.clientY, isDragging: true };
  if (!last.isDragging && distance(last, now) < DRAG_PIXELS) return;
  graph().setPointerCapture(event.pointerId); // so that letting go is no click on a node
  const other = [...pointers.values()].find((each) => each !== last);
  if (other) zoom(distance(now, other) / Math.max(distance(last, other), 1), other);
  else pan(last.x - now.x, last.y - now.y);
  pointers.set(event.pointerId, now);
});

for (const type of ["pointerup", "pointercancel"]) {
  document.addEventListener(type, (event) => pointers.delete(event.pointerId));
}
document.addEventListener("dragstart", (event) => {
  if (event.target.closest?.("svg.graph")) event.preventDefault();
});

// Pointing at a node

function highlight(event) {
  const svg = event.target.closest?.("svg.graph");
  if (!svg) return;
  const chosen = event.type.endsWith("out") ? undefined : event.target.closest(".node")?.dataset.node;
  const near = new Set([chosen]);
  for (const edge of svg.querySelectorAll(".edge")) {
    const ends = edge.dataset.ends.split(" ");
    edge.classList.toggle("near", ends.includes(chosen));
    if (ends.includes(chosen)) ends.forEach((end) => near.add(end));
  }
  for (const node of svg.querySelectorAll(".node")) node.classList.toggle("near", near.has(node.dataset.node));
  svg.classList.toggle("dimmed", chosen !== undefined);
}

// Tab brings a node into sight. A click does not, or the node would leave the pointer.
document.addEventListener("keyup", ({ key, target }) => {
  if (key !== "Tab" || !target.matches(".node")) return;
  const [node, frame] = [target.getBoundingClientRect(), graph().getBoundingClientRect()];
  const isInSight =
    node.left >= frame.left && node.right <= frame.right && node.top >= frame.top && node.bottom <= frame.bottom;
  const { x, y } = fromMiddle({ x: node.x + node.width / 2, y: node.y + node.height / 2 });
  if (!isInSight) pan(x, y);
});

for (const type of ["pointerover", "pointerout", "focusin", "focusout"]) {
  document.addEventListener(type, highlight);
}

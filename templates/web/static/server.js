// Calling pm. Its `html` comes from templates that escape every value; nothing else becomes markup.

const token = new URLSearchParams(location.search).get("token");

export class Failure extends Error {
  // `html`, if pm sent it, shows what stood in the way. `lead` replaces words such as "Not saved".
  constructor({ message, html, lead }) {
    super(message);
    Object.assign(this, { html, lead });
  }
}

const NO_REPLY = {
  lead: "No reply",
  message: "pm may or may not have done this. Trying again is safe. If `pm ui` has stopped, start it and open the new address.",
};
const unanswered = new Map(); // by its name and arguments, the id of each change whose reply was lost

// With `keepalive`, the request is still sent while the page closes.
export async function call(name, args = {}, { keepalive = false, id = "" } = {}) {
  const lost = () => {
    throw new Failure(id ? NO_REPLY : { message: "`pm ui` has stopped. Start it again, and open the new address." });
  };
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", "Request-Id": id },
    body: JSON.stringify(args),
    keepalive,
  }).catch(lost);
  if (response.status === 401) {
    throw new Failure({ message: "`pm ui` was started again. Open the address that it printed." });
  }
  const answer = await response.json().catch(lost);
  if (!response.ok) throw new Failure(answer);
  return answer;
}

// A call that changes something. Repeated with the same id, it gets the first one's reply.
export async function change(name, args) {
  const request = JSON.stringify([name, args]);
  const id = unanswered.get(request) ?? crypto.randomUUID();
  const send = () => call(name, args, { id });
  unanswered.delete(request);
  try {
    return await send().catch((error) => (error.lead ? send() : Promise.reject(error)));
  } catch (error) {
    if (error.lead) unanswered.set(request, id);
    throw error;
  }
}

// One run of `work` at a time. Calls that arrive meanwhile become a single further run, so fast
// typing never queues up requests and an old answer never lands on a new one.
export function latest(work) {
  let running = null;
  let again = false;
  async function loop() {
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= loop());
  };
}

export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

// Calling pm. Its `html` comes from templates that escape every value; nothing else becomes markup.

const token = new URLSearchParams(location.search).get("token");

export class Failure extends Error {
  // `html`, if pm sent it, shows what stood in the way.
  constructor({ message, html }) {
    super(message);
    this.html = html;
  }
}

// With `keepalive`, the request is still sent while the page closes.
export async function call(name, args = {}, { keepalive = false } = {}) {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(args),
    keepalive,
  }).catch(() => {
    throw new Failure({ message: "`pm ui` has stopped. Start it again, and open the new address." });
  });
  if (response.status === 401) {
    throw new Failure({ message: "`pm ui` was started again. Open the address that it printed." });
  }
  const answer = await response.json();
  if (!response.ok) throw new Failure(answer);
  return answer;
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

// The server's root, which a page of another site cannot take from its own address.
const SERVER = new URL("..", import.meta.url);

/** The response and its JSON. Both are null if the server does not answer in time. */
export async function request(path, { query = {}, body, token, seconds, server = SERVER }) {
  const response = await fetch(new URL(`${path}?${new URLSearchParams(query)}`, server), {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(1000 * seconds),
  }).catch(() => null);
  const answer = (await response?.json().catch(() => null)) ?? null;
  return { response, answer };
}

export const retrySeconds = (response) => Number(response?.headers.get("Retry-After")) || 1;
export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/**
 * Runs `work` one at a time, so answers cannot overtake each other, and the last one is for the text as it stands.
 * `soon` lets keystrokes within `pauseMs` share a run. `onBusy` is told whether any is due or under way.
 */
export function keptCurrent(work, pauseMs, onBusy) {
  let [running, stale, timer] = [false, false, null];
  async function now() {
    clearTimeout(timer);
    timer = null;
    stale = true;
    onBusy(true);
    if (running) return;
    for (running = true; stale; ) {
      stale = false;
      await work();
    }
    running = false;
    onBusy(timer !== null);
  }
  function soon() {
    onBusy(true);
    timer ??= setTimeout(now, pauseMs);
  }
  return { now, soon };
}

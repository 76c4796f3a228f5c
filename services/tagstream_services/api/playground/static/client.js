import { byId } from "./dom.js";

let token = "";
let signingIn = null;

export function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

/** The token stays in this page's memory. */
function signIn() {
  const form = byId("sign-in");
  signingIn ??= new Promise((resolve) => {
    showProblem(token && "That token was refused.");
    form.hidden = false;
    byId("token").focus();
    form.onsubmit = (event) => {
      event.preventDefault();
      token = byId("token").value.trim();
      form.reset();
      form.hidden = true;
      signingIn = null;
      showProblem("");
      byId("title").focus();
      resolve();
    };
  });
  return signingIn;
}

/** The answer's JSON, or null for a 404. It waits out what passes by itself, and throws what does not. */
export async function call(path, query = {}, body = undefined) {
  for (let waited = false; ; ) {
    const response = await fetch(`${path}?${new URLSearchParams(query)}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
    }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (response?.status === 401) {
      await signIn();
    } else if (!answer || response.headers.has("Retry-After")) {
      showProblem(`Waiting: ${answer?.detail ?? "the server does not answer"}.`);
      waited = true;
      await new Promise((resolve) => setTimeout(resolve, 1000 * (response?.headers.get("Retry-After") ?? 1)));
    } else if (response.ok || response.status === 404) {
      if (waited) showProblem("");
      return response.ok ? answer : null;
    } else {
      throw new Error(`The server refused the request: ${answer.detail}.`);
    }
  }
}

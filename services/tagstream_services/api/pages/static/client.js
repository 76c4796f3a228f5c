import { byId } from "./dom.js";
import { request, retrySeconds, sleep } from "./requests.js";

const PATIENCE_SECONDS = 10;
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
      document.querySelector("[autofocus]")?.focus();
      resolve();
    };
  });
  return signingIn;
}

/**
 * The answer's JSON, or null for a 404. It waits out what passes by itself, and throws what does not, with its `status`.
 * With `once`, a request that got no answer is not sent again, since it may have been carried out.
 */
export async function call(path, query = {}, body = undefined, { once = false } = {}) {
  for (let waited = false; ; ) {
    const { response, answer } = await request(path, { query, body, token, seconds: PATIENCE_SECONDS });
    const status = response?.status;
    if (status === 401 || (status === 403 && answer?.detail.includes("token"))) {
      await signIn();
    } else if (response?.headers.has("Retry-After") || !(response || once)) {
      showProblem(`Waiting: ${answer?.detail ?? "the server does not answer"}.`);
      waited = true;
      await sleep(retrySeconds(response));
    } else if ((response?.ok && answer) || status === 404) {
      if (waited) showProblem("");
      return response.ok ? answer : null;
    } else {
      const cause = answer?.detail ? `refused the request: ${answer.detail}` : status ? `failed (${status})` : "does not answer";
      throw Object.assign(new Error(`The server ${cause}.`), { status, detail: answer?.detail });
    }
  }
}

// <tagstream-suggestions>: suggested tags in a site's own form. See docs/ask-form.md.
import { button, element, percent } from "./dom.js";
import { keptCurrent, request, retrySeconds, sleep } from "./requests.js";

const PAUSE_MS = 300;
// Suggestions for an earlier text are taken away after this long.
const PATIENCE_SECONDS = 3;

class Suggestions extends HTMLElement {
  #list = element("ul", { className: "tagstream-tags", ariaLabel: "Suggested tags", hidden: true });
  #status = element("p", { className: "tagstream-status", role: "status" });
  #suggested = element("input", { type: "hidden", name: "suggested_tags" });
  #version = element("input", { type: "hidden", name: "model_version" });
  #everSuggested = new Set();
  #asking = keptCurrent(() => this.#refresh().catch(() => this.#show([])), PAUSE_MS, (busy) => (this.#list.ariaBusy = busy));
  #listening;

  connectedCallback() {
    this.form = this.closest("form");
    this.#listening = new AbortController();
    // Through the object model, which a host's security policy allows.
    Object.assign(this.#status.style, { position: "absolute", width: "1px", height: "1px", overflow: "hidden", clipPath: "inset(50%)" });
    this.replaceChildren(this.#list, this.#status, this.#suggested, this.#version);
    for (const name of ["title", "body", "tags"]) {
      const isDue = name !== "body" || this.hasAttribute("body-field");
      if (isDue && !this.#field(name)) console.warn(`tagstream-suggestions: the form has no ${name} field; set ${name}-field`);
    }
    const options = { signal: this.#listening.signal };
    const isOurs = (field) => ["title", "body", "tags"].some((name) => this.#field(name) === field);
    this.form?.addEventListener("input", (event) => isOurs(event.target) && this.#asking.soon(), options);
    this.form?.addEventListener("reset", () => this.#asking.soon(), options);
    this.#asking.soon();
  }

  disconnectedCallback() {
    this.#listening.abort();
  }

  #field(name) {
    return this.form?.elements.namedItem(this.getAttribute(`${name}-field`) ?? name);
  }

  get #separator() {
    return this.getAttribute("separator") || (this.#field("tags")?.value.includes(",") ? "," : " ");
  }

  get #given() {
    return (this.#field("tags")?.value ?? "").split(this.#separator.trim() || " ").map((tag) => tag.trim()).filter(Boolean);
  }

  async #refresh() {
    const [title, body] = ["title", "body"].map((name) => (this.#field(name)?.value ?? "").toWellFormed());
    if (!`${title}${body}`.trim()) return this.#show([]);
    const { response, answer } = await request("v1/suggest", {
      body: { title, body, tags: this.#given, top_k: Number(this.getAttribute("top-k")) || 5 },
      token: this.getAttribute("token"),
      server: this.getAttribute("server")?.replace(/\/?$/, "/"),
      seconds: PATIENCE_SECONDS,
    });
    if (response?.ok && answer) {
      const isFull = this.#given.length >= (Number(this.getAttribute("max-tags")) || 5);
      const least = Number(this.getAttribute("min-score") ?? 0.05);
      return this.#show(isFull || answer.off_topic ? [] : answer.tags.filter((tag) => tag.score >= least), answer.model_version);
    }
    this.#show([]);
    // Typing meanwhile sends nothing to a server that is in trouble.
    await sleep(retrySeconds(response));
  }

  #show(tags, version) {
    const names = tags.map((tag) => tag.name);
    const place = [...this.#list.querySelectorAll("button")].indexOf(document.activeElement);
    const isSame = names.join("\n") === [...this.#list.children].map((item) => item.dataset.name).join("\n");
    if (!isSame) {
      this.#list.replaceChildren(...tags.map((tag) => this.#item(tag)));
      this.#list.hidden = !tags.length;
      this.#status.textContent = tags.length ? `Suggested tags: ${names.join(", ")}` : "";
      if (place >= 0) this.#focusNear(place);
    }
    for (const name of names) this.#everSuggested.add(name);
    const shown = [...new Set([...this.#given.filter((name) => this.#everSuggested.has(name)), ...names])];
    this.#suggested.value = shown.length ? JSON.stringify(shown) : "";
    this.#version.value = shown.length ? (version ?? this.#version.value) : "";
  }

  #item({ name, score }) {
    const node = button("tagstream-tag", () => this.#take(name, item), name);
    const item = element("li", {}, Object.assign(node, { ariaLabel: `Add ${name}`, title: percent(score) }));
    item.dataset.name = name;
    return item;
  }

  #take(name, item) {
    const place = [...this.#list.children].indexOf(item);
    item.remove();
    this.#focusNear(place);
    this.#status.textContent = `Added ${name}`;
    const field = this.#field("tags");
    // A page with a tag editor of its own cancels this, and adds the tag itself.
    const chosen = new CustomEvent("tagstream-choose", { detail: { name }, bubbles: true, cancelable: true });
    if (this.dispatchEvent(chosen) && field) {
      const separator = name.includes(" ") && this.#separator === " " ? "," : this.#separator;
      const given = this.#given;
      // A tag that was being typed is completed.
      const typed = given.at(-1);
      if (typed && field.value.endsWith(typed) && name.startsWith(typed) && !this.#everSuggested.has(typed)) given.pop();
      const value = [...given, name].join(separator) + (separator !== this.#separator ? separator : "");
      // React does not see a plain assignment.
      Reflect.set(Object.getPrototypeOf(field), "value", value, field);
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    this.#asking.soon();
  }

  #focusNear(place) {
    const buttons = this.#list.querySelectorAll("button");
    (buttons[Math.min(place, buttons.length - 1)] ?? this.#field("tags"))?.focus({ preventScroll: true });
  }
}

if (!customElements.get("tagstream-suggestions")) customElements.define("tagstream-suggestions", Suggestions);

import { call, showProblem } from "./client.js";
import { button, byId, element, percent, singly } from "./dom.js";

// `asks` comes before the tag's name. `accept` and `reject` are each a button's label, and then its report.
const KINDS = {
  untagged: { name: "Untagged", asks: "Add", accept: ["Add it", "Added"], reject: ["Not this tag", "Declined"] },
  mistake: { name: "Likely wrong", asks: "Remove", accept: ["Remove it", "Removed"], reject: ["Keep it", "Kept"] },
  omission: { name: "Likely missing", asks: "Add", accept: ["Add it", "Added"], reject: ["Not this tag", "Declined"] },
  unconfirmed: { name: "Auto-applied", asks: "Confirm", accept: ["Confirm it", "Confirmed"], reject: ["Remove it", "Removed"] },
  merge: { name: "Merges", asks: "Merge", accept: ["Merge them", "Merged"], reject: ["Keep apart", "Kept apart"] },
  new: { name: "New tags", asks: "Create", accept: ["Create it", "Created"], reject: ["No such tag", "Declined"] },
};
const PAGE = 50;
const SHOWN_VERDICTS = 20;

const state = { kind: null, counts: {}, items: [], isWorkedOut: true, done: [], busy: false };
const chip = (name, kind = "") => element("span", { className: `tag ${kind}` }, name);
const tags = (item) => [chip(item.tag), item.into && " into ", item.into && chip(item.into)];

function question({ id, title, body, tags, auto_tags }, judged) {
  const own = (name) => chip(name, name === judged ? "warn" : auto_tags.includes(name) ? "plain" : "good");
  return [
    element("p", { className: "note" }, `Question ${id}`),
    element("h3", { dir: "auto" }, title),
    element("p", { className: "body", dir: "auto", tabIndex: 0 }, body),
    element("p", { className: "tags" }, ...(tags.length ? tags.map(own) : [element("span", { className: "note" }, "no tags")])),
  ];
}

function proposal({ evidence, examples }) {
  const row = ({ id, title, tags }) =>
    element("li", { dir: "auto" }, title, " ", element("span", { className: "note" }, [id, ...tags].join(" · ")));
  return [element("p", {}, evidence), element("ul", { className: "examples" }, ...examples.map(row))];
}

function showItem(item) {
  byId("answers").hidden = !item;
  if (!item) {
    const why = state.isWorkedOut ? "Nothing here needs a look." : "The queue is made at the trainer's next run.";
    return byId("item").replaceChildren(element("p", { className: "empty" }, why));
  }
  const kind = KINDS[item.kind];
  const likelihood = item.question && element("span", { className: "note" }, `${percent(item.score)} likely to belong`);
  const heading = element("div", { className: "heading" }, element("h2", {}, `${kind.asks} `, ...tags(item), "?"), likelihood);
  byId("item").replaceChildren(heading, ...(item.question ? question(item.question, item.tag) : proposal(item)));
  for (const answer of ["accept", "reject"]) byId(answer).lastElementChild.textContent = kind[answer][0];
}

function showVerdicts() {
  const row = (entry) => {
    const { item, answer } = entry;
    const about = item.question && element("span", { className: "note", dir: "auto" }, ` ${item.question.title}`);
    const undoing = Object.assign(button("link", () => undo(entry), "Undo"), { ariaLabel: `Undo ${item.tag}` });
    return element("li", {}, element("span", {}, `${KINDS[item.kind][answer][1]} `, ...tags(item), about), undoing);
  };
  byId("done").hidden = !state.done.length;
  byId("verdicts").replaceChildren(...state.done.slice(-SHOWN_VERDICTS).reverse().map(row));
}

function show() {
  const tab = ([kind, { name }]) => {
    const node = button("action", () => act(() => load(kind)), `${name} `, element("b", {}, `${state.counts[kind] ?? 0}`));
    return Object.assign(node, { ariaPressed: kind === state.kind });
  };
  const hadFocus = document.querySelector("main").contains(document.activeElement);
  document.querySelector("main").hidden = false;
  byId("kinds").replaceChildren(...Object.entries(KINDS).map(tab));
  showItem(state.items[0]);
  showVerdicts();
  if (hadFocus && !document.activeElement.closest("#answers:not([hidden])")) byId("desk").focus({ preventScroll: true });
}

/** With no kind, the first that has anything. `first` is put on show, if it is still open. */
async function load(kind, first = {}) {
  const page = await call("v1/review", { limit: PAGE, ...(kind && { kind }) });
  state.kind = kind ?? page.items[0]?.kind ?? "untagged";
  const isFirst = (item) => ["id", "tag", "into"].every((field) => item[field] === first[field]);
  state.items = page.items.filter((item) => item.kind === state.kind).sort((a, b) => isFirst(b) - isFirst(a));
  Object.assign(state, { counts: page.counts, isWorkedOut: page.updated_at !== null });
  const when = page.updated_at && new Date(page.updated_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  byId("updated").textContent = when ? `queue of ${when} ·` : "";
}

/** One thing at a time, so that a key cannot answer an item which is not yet on show. */
async function act(work) {
  if (state.busy) return;
  byId("desk").ariaBusy = state.busy = true;
  showProblem("");
  try {
    await work();
  } catch (error) {
    showProblem(error.status === 409 ? `Not saved: ${error.detail}.` : `${error.message} Try again.`);
    if (error.status === 409) await load(state.kind, state.items[0]).catch(() => {});
  }
  byId("desk").ariaBusy = state.busy = false;
  show();
}

async function send(item, answer) {
  const { kind, id, tag, into } = item;
  const { question } = await call("v1/verdicts", {}, { kind, id, tag, into, answer, seen: item.question?.seen }, { once: true });
  // The question's other items would otherwise be refused for this very change.
  const others = [...state.items, ...state.done.map((entry) => entry.item)];
  for (const other of others) if (question && other.id === id) other.question = question;
}

function decide(answer) {
  const [item] = state.items;
  if (!item) return;
  act(async () => {
    await send(item, answer);
    state.done.push({ item: state.items.shift(), answer });
    state.counts[item.kind] -= 1;
    if (!state.items.length) await load(state.kind);
  });
}

function undo(entry) {
  if (!entry) return;
  act(async () => {
    const forget = () => state.done.splice(state.done.indexOf(entry), 1);
    await send(entry.item, "undo").catch((error) => {
      // It can never be undone now.
      if (error.status === 409) forget();
      throw Object.assign(error, { detail: `the verdict on ${entry.item.tag} stands, since ${error.detail}` });
    });
    forget();
    await load(entry.item.kind, entry.item);
  });
}

const skip = () => act(() => state.items.push(...state.items.splice(0, 1)));
const KEYS = { a: () => decide("accept"), r: () => decide("reject"), s: skip, u: () => undo(state.done.at(-1)) };

document.addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (isPlain && !event.target.closest("input")) KEYS[event.key.toLowerCase()]?.();
});
for (const [id, key] of Object.entries({ accept: "a", reject: "r", skip: "s" })) byId(id).onclick = singly(KEYS[key]);
act(() => load(null));

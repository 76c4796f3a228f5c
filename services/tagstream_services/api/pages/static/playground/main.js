import { call, showProblem } from "../client.js";
import { button, byId, counted, element, percent, singly } from "../dom.js";
import { keptCurrent } from "../requests.js";
import { showGraph } from "./graph.js";
import { markWords } from "./marks.js";
import { watchSearch } from "./search.js";
import { showSuggestions } from "./suggestions.js";

const TOP_K = 6;
// Keystrokes within this time share a request.
const PAUSE_MS = 120;
// After this long without an answer, the tags on show are an earlier text's, and are taken away.
const SLOW_MS = 1500;
const NO_TAGS = {
  waiting: "Waiting for the server…",
  refused: "There are no tags, since the server gave no answer. Type to try again.",
  no_content: "Type a question. Its tags appear here as you write, each with its probability and its reasons.",
  failed: "The model failed on this question. The server's log has the details.",
};

const fields = [byId("title"), byId("body")];
const state = {
  model: null,
  popular: [],
  infos: new Map(),
  given: [],
  rejected: [],
  answer: { tags: [], reason: "no_content" },
  // The scores before the last accept or reject, until the text changes.
  before: null,
  // The tag that the user picked, and the one on show: that, or else the best.
  picked: null,
  selected: null,
  get isFull() {
    return this.given.length >= this.model?.max_tags;
  },
};

const isDecided = (name) => state.given.includes(name) || state.rejected.includes(name);
const openTags = () => state.answer.tags.filter((tag) => !isDecided(tag.name));

function showMarks() {
  const words = openTags().find((tag) => tag.name === state.selected)?.reasons?.words ?? [];
  for (const field of fields) markWords(field, words);
}

function showDecisions() {
  const doubtful = state.answer.doubtful_tags ?? [];
  const chip = (name, kind, verb, remark) => {
    const undo = () => {
      byId("search").focus();
      decide(name, null);
    };
    const opening = button("", () => select(name), element("span", { className: "name" }, name), remark && ` · ${remark}`);
    const undoing = Object.assign(button("undo", undo), { ariaLabel: `${verb} ${name}` });
    return element("span", { className: `tag ${kind}` }, opening, undoing);
  };
  const given = (name) =>
    doubtful.includes(name) ? chip(name, "warn", "Remove", "not supported by the text") : chip(name, "good", "Remove");
  const chips = { given: state.given.map(given), rejected: state.rejected.map((name) => chip(name, "bad", "Restore")) };
  for (const [id, nodes] of Object.entries(chips)) {
    const buttons = () => [...byId(id).querySelectorAll("button")];
    const place = buttons().indexOf(document.activeElement);
    byId(id).replaceChildren(...nodes);
    buttons()[place]?.focus();
  }
  byId("room").textContent = state.model ? `${state.given.length} of ${state.model.max_tags}` : "";
  byId("room").classList.toggle("full", state.isFull);
}

/** The best tags again, where a narrow screen shows them beside the text. */
function showPeek(tags) {
  const chip = ({ name, score }) => {
    const node = button("tag", () => accept(name), name, element("span", { className: "number" }, ` ${percent(score)}`));
    return Object.assign(node, { ariaLabel: `Add ${name}`, disabled: state.isFull });
  };
  const none = element("span", { className: "note" }, "Suggested tags appear here");
  byId("peek").replaceChildren(...(tags.length ? tags.map(chip) : [none]));
}

/** In this tab's history, so that Back and a reload bring the question back with its tags. */
function remember() {
  history.replaceState({ texts: fields.map((field) => field.value), given: state.given, rejected: state.rejected }, "");
}

function recall({ texts, given, rejected }) {
  fields.forEach((field, place) => (field.value = texts[place]));
  Object.assign(state, { given, rejected });
}

function show() {
  const tags = openTags();
  state.selected = state.picked ?? tags[0]?.name;
  byId("empty").textContent = NO_TAGS[state.answer.reason] ?? "No tag is left to suggest.";
  byId("empty").hidden = tags.length > 0;
  byId("off-topic").hidden = !state.answer.off_topic;
  byId("legend").hidden = !tags.length;
  showSuggestions(tags, state, { select, accept, reject });
  showGraph(tags, state, select);
  showDecisions();
  showPeek(tags);
  showMarks();
}

function showNoTags(reason) {
  state.answer = { tags: [], reason };
  byId("timing").textContent = byId("announcement").textContent = "";
  byId("exchange").hidden = true;
  show();
}

async function loadInfo(name) {
  if (!state.infos.has(name)) state.infos.set(name, await call("v1/tag", { name }));
}

async function select(name) {
  state.picked = name;
  await loadInfo(name).catch((error) => showProblem(error.message));
  show();
}

function decide(name, verdict) {
  if (verdict === "given" && state.isFull && !state.given.includes(name)) {
    return showProblem(`A question may have ${counted(state.model.max_tags, "tag")}: remove one first.`);
  }
  state.before = new Map(state.answer.tags.map((tag) => [tag.name, tag.score]));
  state.given = state.given.filter((other) => other !== name);
  state.rejected = state.rejected.filter((other) => other !== name);
  state[verdict]?.push(name);
  state.picked = null;
  show();
  remember();
  asking.now();
}
const accept = (name) => decide(name, "given");
const reject = (name) => decide(name, "rejected");

async function loadModel() {
  const [model, popular] = await Promise.all([call("v1/model"), call("v1/tags", { limit: 16 })]);
  Object.assign(state, { model, infos: new Map(), popular: popular.tags.map((tag) => tag.name) });
  const facts = [`model ${model.version}`, counted(model.questions, "question"), counted(model.tags, "tag")];
  byId("model").textContent = `${[...facts, model.provider.replace("ExecutionProvider", "")].join(" · ")} ·`;
  const threshold = model.auto_threshold;
  byId("suggestions").style.setProperty("--threshold", threshold === null ? null : `${threshold * 100}%`);
  const precision = `${+(model.target_precision * 100).toFixed(1)}% precision`;
  byId("threshold").textContent =
    threshold === null
      ? `This model applies no tag unreviewed: no score reached ${precision}.`
      : `Auto-apply starts at the tick, ${percent(threshold)}, chosen for ${precision}.`;
}

async function refresh() {
  const [title, body] = fields.map((field) => field.value.toWellFormed());
  const request = { title, body, tags: [...state.given], rejected_tags: [...state.rejected], top_k: TOP_K };
  const started = performance.now();
  const answer = await call("v1/suggest", { explain: true }, request);
  const elapsed = performance.now() - started;
  if (answer.model_version !== state.model?.version) await loadModel();
  await Promise.all([...answer.tags.map((tag) => tag.name), state.picked].filter(Boolean).map(loadInfo));
  state.answer = answer;
  showProblem("");
  byId("timing").textContent = answer.reason ? "" : `${Math.round(elapsed)} ms`;
  const names = answer.tags.map((tag) => tag.name).join(", ");
  byId("announcement").textContent = answer.off_topic ? `Off topic. ${names}` : names;
  byId("exchange").hidden = answer.reason === "no_content";
  byId("request").textContent = JSON.stringify(request, null, 2);
  byId("response").textContent = JSON.stringify(answer, null, 2);
  show();
}

async function refreshOrSayWhy() {
  const slow = setTimeout(showNoTags, SLOW_MS, "waiting");
  await refresh().catch((error) => {
    showProblem(error.message);
    showNoTags("refused");
  });
  clearTimeout(slow);
}

const asking = keptCurrent(refreshOrSayWhy, PAUSE_MS, (busy) => (byId("answer").ariaBusy = busy));

for (const field of fields) {
  field.oninput = () => {
    Object.assign(state, { before: null, picked: null });
    showMarks();
    asking.soon();
  };
  field.onchange = remember;
}
byId("title").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  byId("body").focus();
};
byId("clear").onclick = () => {
  for (const field of [...fields, byId("search")]) field.value = "";
  Object.assign(state, { given: [], rejected: [], before: null, picked: null });
  byId("matches").replaceChildren();
  byId("title").focus();
  remember();
  asking.now();
};
byId("add").onclick = singly(() => accept(state.selected));
watchSearch(accept);
if (history.state) recall(history.state);
asking.now();

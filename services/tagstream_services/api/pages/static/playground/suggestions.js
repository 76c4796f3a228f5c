import { button, byId, counted, element, percent, singly } from "../dom.js";
import { withMarks } from "./marks.js";

const list = byId("suggestions");
const bold = (names) => element("b", {}, names.join(", "));
const phrase = (...children) => element("span", {}, ...children);

function createRow(name, { select, accept, reject }) {
  const action = (label, act) =>
    Object.assign(button(`action ${label.toLowerCase()}`, () => act(name), phrase(label)), {
      ariaLabel: `${label} ${name}`,
    });
  const choose = () => {
    row.querySelector(".name").focus({ preventScroll: true });
    select(name);
  };
  const part = (className, kind = "span") => element(kind, { className });
  const row = element(
    "li",
    { onclick: singly((event) => event.target.closest(".action") || choose()) },
    element(
      "div",
      { className: "top" },
      element("div", { className: "names tags" }, button("tag name", null, name), part("badge")),
      part("change number"),
      part("score number"),
      action("Accept", accept),
      action("Reject", reject),
    ),
    element("div", { className: "bar" }, element("div")),
    part("why note", "p"),
  );
  row.dataset.name = name;
  row.querySelector(".name").onfocus = () => select(name);
  row.onkeydown = (event) => {
    const keys = {
      ArrowUp: () => row.previousElementSibling?.querySelector(".name").focus(),
      ArrowDown: () => row.nextElementSibling?.querySelector(".name").focus(),
      a: () => accept(name),
      r: () => reject(name),
    };
    const act = keys[event.key] ?? keys[event.key.toLowerCase()];
    if (!act || (event.repeat && !event.key.startsWith("Arrow")) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  return row;
}

function why(reasons, info) {
  const { words = [], phrases = [], given_tags = [], similar_questions = [], author_questions, facet_tags = [] } = reasons;
  const quoted = phrases.flatMap((text) => [" ", element("q", {}, ...withMarks(text, words))]);
  return [
    phrases.length ? phrase("from", ...quoted) : phrase("from the question's meaning"),
    given_tags.length && phrase("goes with ", bold(given_tags)),
    similar_questions.length && phrase("like questions ", bold(similar_questions)),
    author_questions && phrase(`on ${counted(author_questions, "question")} by this author`),
    info?.parents.length && phrase("under ", bold(info.parents)),
    facet_tags.length > 1 && element("span", { className: "facet" }, "read as about ", bold(facet_tags)),
  ].filter(Boolean);
}

function change(score, before) {
  if (before === undefined) return "new";
  const points = Math.round(score * 100) - Math.round(before * 100);
  return points ? `${points > 0 ? "▲" : "▼"} ${Math.abs(points)}` : "";
}

function fillRow(row, tag, { infos, before, selected, isFull }) {
  const info = infos.get(tag.name);
  const set = (className, textContent, extra = {}) => {
    const node = Object.assign(row.querySelector(`.${className}`), { textContent });
    for (const [name, on] of Object.entries(extra)) node.classList.toggle(name, on);
  };
  set("score", percent(tag.score));
  set("badge", tag.auto_apply ? "auto-apply" : info?.examples === 0 ? "never used yet" : "", { sure: tag.auto_apply });
  set("change", before ? change(tag.score, before.get(tag.name)) : "", { up: tag.score > (before?.get(tag.name) ?? -1) });
  Object.assign(row.querySelector(".bar div"), { className: tag.auto_apply ? "sure" : "" }).style.width = `${tag.score * 100}%`;
  row.querySelector(".accept").disabled = isFull;
  row.querySelector(".why").replaceChildren(...why(tag.reasons ?? {}, info));
  row.querySelector(".name").ariaPressed = row.classList.toggle("selected", tag.name === selected);
}

/** Rows are kept from one answer to the next, so that their bars slide and the keyboard keeps its place. */
export function showSuggestions(tags, state, actions) {
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  const place = [...list.children].indexOf(focused?.closest("li"));
  const kept = new Map([...list.children].map((row) => [row.dataset.name, row]));
  const rows = tags.map((tag) => kept.get(tag.name) ?? createRow(tag.name, actions));
  for (const row of kept.values()) if (!rows.includes(row)) row.remove();
  rows.forEach((row, index) => {
    if (list.children[index] !== row) list.insertBefore(row, list.children[index]);
    fillRow(row, tags[index], state);
  });
  if (focused && focused !== document.activeElement) {
    const next = rows[Math.min(place, rows.length - 1)]?.querySelector(".name") ?? byId("search");
    (focused.isConnected ? focused : next).focus({ preventScroll: true });
  }
}

import { button, byId, counted, element, percent } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";
const ROW_HEIGHT = 30;
const SHOWN = 4;
let expanded = null;

/** Curves from each of a column's rows to the tag in the middle. */
function edges(count, fromLeft) {
  const height = Math.max(count, 1) * ROW_HEIGHT;
  const [svg, path] = ["svg", "path"].map((name) => document.createElementNS(SVG, name));
  const [outer, inner] = fromLeft ? [0, 2] : [2, 0];
  const rows = Array.from({ length: count }, (_, row) => (row + 0.5) * ROW_HEIGHT);
  path.setAttribute("d", rows.map((y) => `M${outer} ${y}C1 ${y} 1 ${height / 2} ${inner} ${height / 2}`).join(""));
  const attributes = { viewBox: `0 0 2 ${height}`, height, preserveAspectRatio: "none", "aria-hidden": true };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  svg.append(path);
  return svg;
}

function family(info, node, scores, redraw) {
  const column = (names, ariaLabel) => {
    const sorted = [...names].sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
    const cut = expanded !== info.name && names.length > SHOWN;
    const items = (cut ? sorted.slice(0, SHOWN - 1) : sorted).map(node);
    const expand = () => {
      expanded = info.name;
      redraw();
    };
    if (cut) items.push(button("tag plain", expand, `${names.length - items.length} more`));
    const rows = (items.length ? items : [element("span", { className: "note" }, "none")]).map((item) => element("li", {}, item));
    return [element("ul", { className: ariaLabel.toLowerCase(), ariaLabel }, ...rows), items.length];
  };
  const [parents, above] = column(info.parents, "Parents");
  const [children, below] = column(info.children, "Children");
  return element(
    "div",
    { className: "family" },
    ...["parents", "children"].map((text) => element("span", { className: "note", ariaHidden: true }, text)),
    parents,
    edges(above, true),
    element("strong", { className: "tag centre", tabIndex: -1 }, info.name),
    edges(below, false),
    children,
  );
}

function companions(info, node) {
  const row = ({ name, questions }) => {
    const share = element("div");
    share.style.width = `${(100 * questions) / info.examples}%`;
    const count = element("span", { className: "note number" }, `${questions} of ${info.examples}`);
    return element("li", {}, element("span", {}, node(name)), element("div", { className: "share" }, share), count);
  };
  const rows = element("ul", {}, ...info.companions.map(row));
  return element("div", { className: "companions" }, element("h3", {}, "Its questions also carry"), rows);
}

/** The selected tag between its parents and children; with none selected, the most used tags. */
export function showGraph(tags, state, select) {
  const graph = byId("graph");
  const info = state.infos.get(state.selected);
  const scores = new Map(tags.map((tag) => [tag.name, tag.score]));
  const node = (name) => {
    const kind = state.given.includes(name) ? "good" : scores.has(name) ? "" : "plain";
    const score = scores.has(name) && element("span", { className: "number" }, ` ${percent(scores.get(name))}`);
    return Object.assign(button(`tag ${kind}`, () => select(name), name, score), { title: name });
  };
  const note = (text) => text && element("p", { className: "note" }, text);
  const parts = info
    ? [
        family(info, node, scores, () => showGraph(tags, state, select)),
        note([info.description, info.synonyms.length && `Also known as ${info.synonyms.join(", ")}.`].filter(Boolean).join(" ")),
        info.companions.length && companions(info, node),
      ]
    : [element("div", { className: "tags" }, ...state.popular.map(node))];
  const hadFocus = graph.contains(document.activeElement);
  graph.replaceChildren(...parts.filter(Boolean));
  byId("usage").textContent = info ? `on ${counted(info.examples, "question")}` : "the most used tags";
  byId("add").hidden = !info || state.given.includes(info.name);
  byId("add").disabled = state.isFull;
  if (hadFocus) (graph.querySelector(".centre") ?? graph.querySelector("button"))?.focus({ preventScroll: true });
}

import { call, showProblem } from "../client.js";
import { button, byId, element } from "../dom.js";

/** The field that adds a tag by any of its names. Enter takes the first match, and the arrow keys go through them. */
export function watchSearch(accept) {
  const [field, matches] = [byId("search"), byId("matches")];
  const find = async (q) => (q.trim() ? (await call("v1/tags", { q, limit: 8 }).catch(failed)).tags : []);
  const failed = (error) => {
    showProblem(error.message);
    return { tags: [] };
  };
  const move = (event) => {
    const inMatches = event.target !== field;
    const step = { ArrowDown: 1, ArrowUp: -1, ...(inMatches && { ArrowRight: 1, ArrowLeft: -1 }) }[event.key];
    const stops = [field, ...matches.querySelectorAll("button")];
    if (!step || event.isComposing) return;
    event.preventDefault();
    stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  };
  for (const part of [field, matches]) part.addEventListener("keydown", move);
  const take = (name) => {
    field.value = "";
    matches.replaceChildren();
    field.focus();
    accept(name);
  };
  field.oninput = async () => {
    const typed = field.value;
    const found = await find(typed);
    if (typed !== field.value) return;
    matches.replaceChildren(...found.map(({ name }) => button("tag", () => take(name), name)));
    if (typed.trim() && !found.length) matches.append(element("span", { className: "note" }, "No such tag."));
  };
  field.onkeydown = async (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    const [first] = await find(field.value);
    if (first) take(first.name);
  };
}

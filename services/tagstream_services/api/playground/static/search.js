import { call } from "./client.js";
import { button, byId, element } from "./dom.js";

/** The field that adds a tag by any of its names. Enter takes the first match. */
export function watchSearch(accept) {
  const [field, matches] = [byId("search"), byId("matches")];
  const find = async (q) => (q.trim() ? (await call("v1/tags", { q, limit: 8 })).tags : []);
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

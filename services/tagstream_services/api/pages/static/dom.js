export const byId = (id) => document.getElementById(id);

/** A string among the children becomes a text node: nothing on this page is ever parsed as HTML. */
export function element(name, properties = {}, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** A double click's second half would land on whatever has moved under the pointer. */
export const singly = (act) => (event) => {
  if (event.detail < 2) act(event);
};

export const button = (className, onclick, ...children) =>
  element("button", { type: "button", className, onclick: onclick && singly(onclick) }, ...children);

/** Never 0% or 100%, which no probability here is. */
export function percent(score) {
  if (score < 0.005) return "<1%";
  return score >= 0.995 ? ">99%" : `${Math.round(score * 100)}%`;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

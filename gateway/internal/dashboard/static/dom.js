// Strings only ever become text nodes here, so no record can turn into markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// setText leaves an unchanged text alone, so that a screen reader does not repeat it.
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// setOptions takes [value, label] pairs. It keeps the choice, and an open list open.
export function setOptions(select, options) {
  if (JSON.stringify(options) === JSON.stringify([...select.options].map((o) => [o.value, o.textContent]))) return;
  const chosen = select.value;
  select.replaceChildren(...options.map(([value, label]) => element("option", { value }, label)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
}

export function labelledRow(label, values, className = "") {
  return element("tr", { className }, element("th", { scope: "row" }, ...label), ...values.map((v) => element("td", {}, v)));
}

// setChildren leaves unchanged content alone, so that a selection in it lasts.
export function setChildren(id, children) {
  const fresh = byId(id).cloneNode(false);
  fresh.append(...children);
  if (!fresh.isEqualNode(byId(id))) byId(id).replaceChildren(...fresh.childNodes);
}

// tableRow sets the columns that isText names to the left.
export function tableRow(cells, isText, { header = false, ...properties } = {}) {
  const cell = (content, i) => element(header ? "th" : "td", { className: isText(i) ? "text" : "", ...(header && { scope: "col" }) }, content);
  return element("tr", properties, ...cells.map(cell));
}

export const definitions = (pairs) => pairs.flatMap(([term, text]) => [element("dt", {}, ...[term].flat()), element("dd", {}, text)]);

export function swatch(color) {
  const node = element("span", { className: "swatch" });
  node.style.background = `var(--${color})`;
  return node;
}

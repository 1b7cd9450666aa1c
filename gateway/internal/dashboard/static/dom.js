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

// fillTable sets the columns that isText names to the left.
export function fillTable(id, names, rows, isText) {
  const cells = (tag, texts, properties) =>
    texts.map((text, i) => element(tag, { ...properties, className: isText(i) ? "text" : "" }, text));
  byId(id).replaceChildren(
    element("tr", {}, ...cells("th", names, { scope: "col" })),
    ...rows.map((row) => element("tr", {}, ...cells("td", row))),
  );
}

export function swatch(color) {
  const node = element("span", { className: "swatch" });
  node.style.background = `var(--${color})`;
  return node;
}

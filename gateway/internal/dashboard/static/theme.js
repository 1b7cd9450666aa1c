import { byId, element } from "./dom.js";

const themeKey = "tidegate-theme";
const probe = document.body.appendChild(element("span", { hidden: true }));

// color resolves one of the style sheet's colours, for a canvas.
export function color(name) {
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

// startTheme calls redraw whenever the colours change.
export function startTheme(redraw) {
  const choice = byId("theme");
  const apply = () => {
    document.documentElement.style.colorScheme = choice.value;
    redraw();
  };
  choice.value = localStorage.getItem(themeKey) ?? choice.value;
  choice.addEventListener("change", () => {
    localStorage.setItem(themeKey, choice.value);
    apply();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  apply();
}

// The switch between light and dark. Until it is used, the page follows the system.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

onClick("[data-theme-switch]", () => {
  const chosen = document.documentElement.dataset;
  const isDark = chosen.theme ? chosen.theme === "dark" : prefersDark.matches;
  chosen.theme = isDark ? "light" : "dark";
  document.dispatchEvent(new Event("themechange"));
});
prefersDark.addEventListener("change", () => document.dispatchEvent(new Event("themechange")));

/** The theme's colours by name, for a canvas, which cannot follow the styles by itself. */
function palette(names) {
  const probe = document.body.appendChild(element("i"));
  const colours = names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

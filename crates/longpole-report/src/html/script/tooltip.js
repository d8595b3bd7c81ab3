// The one tooltip, which follows the pointer over a chart.

const tooltip = element("div", { class: "tooltip", role: "tooltip" });

/** `linesAt` gets a place in `target`, and gives the lines to show there, or nothing. */
function addTooltip(target, linesAt) {
  const follow = (event) => {
    const box = target.getBoundingClientRect();
    const lines = linesAt(event.clientX - box.left, event.clientY - box.top);
    if (!lines) return tooltip.remove();
    tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
    document.body.append(tooltip);
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    tooltip.style.left = `${clamp(event.clientX + 14, 4, document.documentElement.clientWidth - width - 4)}px`;
    tooltip.style.top = `${event.clientY + (event.clientY + height + 24 > innerHeight ? -height - 10 : 16)}px`;
  };
  target.addEventListener("pointermove", follow);
  target.addEventListener("pointerdown", follow);
  target.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && tooltip.remove());
}

addEventListener("scroll", () => tooltip.remove(), { passive: true });

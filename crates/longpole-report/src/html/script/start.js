// Marks the page before it is first laid out, and starts the rest once it has all been read.

document.documentElement.classList.add("js");

document.addEventListener("DOMContentLoaded", () => {
  addSortButtons();
  watchCharts();
  // Charts above the address's target must have their heights before the page scrolls to it.
  document.querySelectorAll("[data-chart='timeline']").forEach(drawChart);
  followAddress();
});

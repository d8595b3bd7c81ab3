// Shows one panel of a group at a time: the one that is picked, or that a link or the address leads to.

function showPanel(id) {
  const panel = document.getElementById(id);
  if (!panel?.classList.contains("panel")) return false;
  const group = panel.parentElement;
  group.querySelector(".current").classList.remove("current");
  panel.classList.add("current");
  group.querySelectorAll(".picker select").forEach((picker) => (picker.value = id));
  return true;
}

function followAddress() {
  const id = location.hash.slice(1);
  if (showPanel(id)) document.getElementById(id).scrollIntoView();
}

// The panel must be there before the browser scrolls to it.
onClick("a[href^='#']", (link) => showPanel(link.hash.slice(1)));
addEventListener("hashchange", followAddress);
document.addEventListener("change", ({ target }) => target.matches(".picker select") && showPanel(target.value));

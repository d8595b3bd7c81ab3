// Sorts and unfolds tables.

function addSortButtons() {
  for (const heading of document.querySelectorAll("table[data-sortable] th")) {
    heading.append(element("button", { type: "button", "data-sort": "" }, ...heading.childNodes));
  }
}

onClick("[data-sort]", (button) => {
  const heading = button.closest("th");
  const body = heading.closest("table").tBodies[0];
  const cells = Array.from(body.rows, (row) => row.cells[heading.cellIndex]);
  const isNumeric = cells.some((cell) => cell.dataset.v);
  // Amounts start with the largest, and names with A.
  const startsDescending = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : startsDescending;
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const order = isNumeric ? (a, b) => a.key - b.key : (a, b) => compare(a.key, b.key);
  const keyed = cells.map((cell) => ({
    row: cell.parentElement,
    key: isNumeric ? Number(cell.dataset.v ?? -1) : cell.textContent,
  }));
  keyed.sort(descending ? (a, b) => order(b, a) : order).forEach(({ row }) => body.append(row));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
});

onClick("[data-unfold]", (button) => {
  const isFolded = button.closest(".table").classList.toggle("folded");
  button.setAttribute("aria-expanded", !isFolded);
  if (isFolded) button.scrollIntoView({ block: "nearest" });
});

// A heading of a .sortable table orders its first body by that column's data-key. Empty keys always come last.
for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator("en", { numeric: true });

  headings.forEach((heading, column) => {
    const button = heading.querySelector("button");
    const key = (row) => row.cells[column].dataset.key;
    const allNumbers = rows.every((row) => Number.isFinite(Number(key(row))));
    const compare = allNumbers ? (a, b) => a - b : words.compare;
    button.addEventListener("click", () => {
      const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")] ?? button.dataset.first;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", order);
      const sign = order === "ascending" ? 1 : -1;
      body.append(...rows.toSorted((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b))));
    });
  });
}

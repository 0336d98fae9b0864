// A heading of the leaderboard's ranking orders its first body by that column's data-key. Empty keys always come last.
// The order is kept in the page's address, as in ?sort=7-descending, so that Back and a reload come to the same one.
{
  const table = document.querySelector("table.ranking");
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator("en", { numeric: true });

  const sort = (column, order) => {
    const key = (row) => row.cells[column].dataset.key;
    const allNumbers = rows.every((row) => Number.isFinite(Number(key(row))));
    const compare = allNumbers ? (a, b) => a - b : words.compare;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    body.append(...rows.toSorted((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b))));
  };

  headings.forEach((heading, column) => {
    const button = heading.querySelector("button");
    button.addEventListener("click", () => {
      const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")] ?? button.dataset.first;
      sort(column, order);
      setPageQuery({ sort: `${column}-${order}` });
    });
  });

  const [, column, order] = pageQuery().get("sort")?.match(/^(\d+)-(ascending|descending)$/) ?? [];
  if (headings[column]) sort(column, order);

  // From these, board_link.js makes a report's link back.
  onLeaving((query, path) => {
    query.set("board", path.split("/").length - 1);
    if (pageQuery().has("sort")) query.set("sort", pageQuery().get("sort"));
  });
}

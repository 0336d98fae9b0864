// A report that was opened from a leaderboard links back to it. The board adds to the report's address how many
// folders up it is, and how it was sorted.
{
  const query = pageQuery();
  if (/^\d$/.test(query.get("board"))) {
    const sorted = query.has("sort") ? `?${new URLSearchParams({ sort: query.get("sort") })}` : "";
    const href = `${"../".repeat(query.get("board"))}leaderboard.html${sorted}`;
    document.querySelector(".bar nav").prepend(el("a", { href }, "← Leaderboard"));
  }
}

/* A timeline is one stop for Tab, since it may have thousands of marks. The arrow keys move between
   them, Enter opens one, and Escape comes back from its reason. */
const [here, table] = [event.target, event.target.closest("table")];
const marksOf = (row) => [...row.querySelectorAll("[data-turn]")];
const distance = (cell) => Math.abs(cell.cellIndex - here.cellIndex);
const nearest = (row) => row && marksOf(row).sort((a, b) => distance(a) - distance(b))[0];
let next = event.key === "Escape" && here.closest(".turn") && this.lastMark;
if (table && !(event.altKey || event.ctrlKey || event.metaKey)) {
  const rows = [...table.rows].filter((row) => row.style.display !== "none");
  if (here === table) {
    next = event.key.startsWith("Arrow") && marksOf(rows[1] ?? rows[0])[0];
  } else {
    const [marks, row] = [marksOf(here.parentNode), rows.indexOf(here.parentNode)];
    const moves = {
      ArrowLeft: marks[marks.indexOf(here) - 1],
      ArrowRight: marks[marks.indexOf(here) + 1],
      ArrowUp: nearest(rows[row - 1]),
      ArrowDown: nearest(rows[row + 1]),
      Home: marks[0],
      End: marks.at(-1),
      Enter: here,
      " ": here,
    };
    next = event.key in moves && (moves[event.key] ?? here);
  }
}
if (next) {
  event.preventDefault();
  event.stopPropagation();
  next.tabIndex = -1;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "center" });
  if (["Enter", " "].includes(event.key)) next.click();
}

/* A click on a mark opens its turn, at that entry's reason. */
const cell = event.target.closest("[data-turn]");
const turn = cell && this.querySelectorAll(".turn")[cell.cellIndex - 1];
if (turn) {
  turn.open = true;
  const id = cell.parentNode.dataset.entry;
  const reason = [...turn.querySelectorAll("[data-entry]")].find((row) => row.dataset.entry === id);
  this.querySelector(".sought")?.classList.remove("sought");
  reason?.classList.add("sought");
  (reason ?? turn).scrollIntoView({ block: "center" });
  const shown = reason ?? turn.querySelector("summary");
  if (reason) reason.tabIndex = -1;
  shown.focus({ preventScroll: true });
  cell.tabIndex = -1;
  this.lastMark = cell;
}

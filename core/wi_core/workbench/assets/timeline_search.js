/* Leaves the rows whose title or id has what was typed. Those that fired stand first. */
const typed = event.target.value.trim().toLowerCase();
for (const row of this.querySelectorAll("tr[data-entry]")) {
  const names = `${row.cells[0].textContent} ${row.dataset.entry}`.toLowerCase();
  row.style.display = names.includes(typed) ? "" : "none";
}
this.querySelector(".kept-out")?.toggleAttribute("open", Boolean(typed));
for (const table of this.querySelectorAll("table")) table.parentNode.scrollTop = 0;

/* A click on an entry's name opens that entry, further down. */
const id = event.target.closest("[data-entry-of]")?.dataset.entryOf;
const entry = [...this.querySelectorAll("[data-entry]")].find((row) => row.dataset.entry === id);
if (entry) {
  entry.open = true;
  entry.firstElementChild.focus({ preventScroll: true });
  entry.scrollIntoView({ block: "start" });
}

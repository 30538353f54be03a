/* Searches, filters and sorts one list. It is the body of an event handler, since a notebook
   does not run the scripts of a view that it has stored. It has no line comments, for that. */
const list = this.querySelector(".list");
const [search, filter, order] = ["search", "filter", "order"].map(
  (name) => this.querySelector(`[name=${name}]`)?.value.trim() ?? "");
list.items ??= [...list.children].map((node) => ({
  node,
  text: `${node.textContent} ${node.querySelector(".name")?.title ?? ""}`.toLowerCase(),
  title: node.querySelector("b").textContent.toLowerCase(),
}));
const typed = search.toLowerCase();
const kept = list.items.filter(({ node }) => !filter || node.dataset.kinds.split("|").includes(filter));
let found = kept.filter(({ text }) => typed.split(/\s+/).every((word) => text.includes(word)));
let told = `${found.length} of ${list.items.length}`;
if (!found.length && typed.length > 2) {
  const pairs = [...typed.slice(1)].map((letter, at) => typed[at] + letter);
  const likeness = ({ title }) => pairs.filter((pair) => title.includes(pair)).length / pairs.length;
  found = kept.filter((item) => likeness(item) >= 0.5).sort((a, b) => likeness(b) - likeness(a)).slice(0, 3);
  if (found.length) told = "None has that. Did you mean:";
} else if (order === "title") {
  found.sort((a, b) => a.title.localeCompare(b.title, undefined, { numeric: true }));
} else if (order) {
  found.sort((a, b) => b.node.dataset[order] - a.node.dataset[order]);
} else if (typed) {
  found.sort((a, b) => b.title.includes(typed) - a.title.includes(typed));
}
list.replaceChildren(...found.map(({ node }) => node));
list.scrollTop = 0;
this.querySelector("output").textContent = told;

// Tabs, search and keys. Only one page of the list and one item are ever in the document.

const PAGE = 200;
const [tabs, list, detail, search, statusLine] = ["tabs", "list", "detail", "search", "status"].map(
  (id) => document.getElementById(id),
);
const sections = [failuresSection(), auditSection(), selectionSection()];
const view = { section: null, entries: [], entry: 0, item: 0 };

function matching(entries, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return entries;
  const matches = (item) => {
    item.words ??= wordsOf(item.searched).toLowerCase();
    return words.every((word) => item.words.includes(word));
  };
  const narrowed = entries.map((entry) => ({ ...entry, items: entry.items.filter(matches) }));
  return narrowed.filter((entry) => entry.items.length);
}

function openSection(chosen) {
  view.section = chosen;
  view.entries = matching(chosen.entries, search.value);
  sections.forEach((each, position) => (tabs.children[position].ariaCurrent = each === chosen));
  const found = view.entries.reduce((sum, entry) => sum + entry.items.length, 0);
  statusLine.textContent = search.value.trim() ? `${found} found` : chosen.status;
  list.replaceChildren();
  listUpTo(PAGE);
  openEntry(0);
}

function listUpTo(end) {
  list.querySelector(".more")?.remove();
  const start = list.children.length;
  const row = (entry, offset) =>
    button(
      ".entry",
      () => openEntry(start + offset),
      el(entry.isBad ? "span.badge.bad" : "span.badge", typeof entry.badge === "number" ? entry.items.length : entry.badge),
      el("span", entry.title.slice(0, 200)),
      el("span.faint.mono", entry.place),
    );
  list.append(...view.entries.slice(start, end).map(row));
  const left = view.entries.length - end;
  if (left > 0) list.append(button(".more", () => listUpTo(end + PAGE), `${left} more`));
}

function openEntry(position) {
  if (!view.entries.length) {
    detail.replaceChildren(el("p.faint", view.section.entries.length ? "Nothing matches." : view.section.empty));
    return;
  }
  view.entry = Math.max(0, Math.min(position, view.entries.length - 1));
  if (!list.children[view.entry]?.matches(".entry")) listUpTo(view.entry + PAGE);
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  list.children[view.entry].ariaCurrent = true;
  list.children[view.entry].scrollIntoView({ block: "nearest" });
  openItem(0);
}

function openItem(position) {
  const items = view.entries[view.entry]?.items;
  if (!items) return;
  view.item = Math.max(0, Math.min(position, items.length - 1));
  const focused = [...detail.querySelectorAll(".pager > *")].indexOf(document.activeElement);
  detail.replaceChildren(el("div", items.length > 1 && pager(items), items[view.item].show()));
  detail.querySelectorAll(".pager > *")[focused]?.focus();
  detail.scrollTop = 0;
}

function pager(items) {
  const first = Math.max(0, view.item - PAGE / 2);
  const option = (item, offset) => el("option", `${first + offset + 1} of ${items.length}: ${item.name}`);
  const choice = el("select", items.slice(first, first + PAGE).map(option));
  choice.ariaLabel = "Failures with this cause";
  choice.selectedIndex = view.item - first;
  choice.addEventListener("change", () => openItem(first + choice.selectedIndex));
  const step = (label, by) => button("", () => openItem(view.item + by), label);
  return el("div.pager", step("Previous", -1), step("Next", 1), choice);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
}

const KEYS = {
  j: () => openEntry(view.entry + 1),
  k: () => openEntry(view.entry - 1),
  l: () => openItem(view.item + 1),
  h: () => openItem(view.item - 1),
  t: switchTheme,
  "/": () => search.select(),
  ...Object.fromEntries(sections.map((each, position) => [position + 1, () => openSection(each)])),
};
const ARROWS = { ArrowDown: "j", ArrowUp: "k", ArrowRight: "l", ArrowLeft: "h" };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  if (event.target === search) {
    if (event.key === "Enter" || event.key === "Escape") search.blur();
    return;
  }
  // In the details, the arrows scroll.
  const action = KEYS[detail.contains(event.target) ? event.key : (ARROWS[event.key] ?? event.key)];
  if (action) {
    event.preventDefault();
    action();
  }
});
search.addEventListener("input", () => openSection(view.section));
document.getElementById("theme").addEventListener("click", switchTheme);
document.getElementById("subject").textContent = [data.project, data.run?.name].filter(Boolean).join(" · ");
tabs.append(...sections.map((each) => button("", () => openSection(each), each.title)));
openSection(sections.find((each) => each.entries.length) ?? sections[0]);

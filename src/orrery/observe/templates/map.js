// Reads the shelf, and joins the sky and the panel to the pointer and the keyboard.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.4;
const FILTERS = {
  unused: (note) => !note.in_use,
  rules: (note) => note.rule,
  stale: (note) => note.stale.length,
};
const byId = (id) => document.getElementById(id);

function readShelf() {
  const data = JSON.parse(byId("data").textContent);
  const notes = data.notes.map((note, index) => ({ ...note, index, ties: [] }));
  const links = data.links
    .map(({ source, target, kind }) => ({ source: notes[source], target: notes[target], kind }))
    .filter(({ source, target, kind }) => source && target && source !== target && kind in KINDS);
  for (const { source, target, kind } of links) {
    source.ties.push({ other: target, kind, role: KINDS[kind].out });
    target.ties.push({ other: source, kind, role: KINDS[kind].in });
  }
  return { notes, links };
}

/** The usual types keep their colours on every shelf; the commonest others get what is left. */
function colourByType(notes) {
  const counts = new Map();
  for (const { type, is_card } of notes) {
    if (type && !is_card) counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  const palette = ["blue", "teal", "violet", "rose", "olive"];
  const usual = ["project", "feedback", "reference", "user"];
  const colours = new Map(
    usual.map((type, i) => [type, palette[i]]).filter(([type]) => counts.has(type)),
  );
  const spare = palette.filter((_, i) => !counts.has(usual[i]));
  for (const [type] of [...counts].sort((a, b) => b[1] - a[1])) {
    if (!colours.has(type) && spare.length) colours.set(type, spare.pop());
  }
  for (const note of notes) note.colour = note.is_card ? "sun" : (colours.get(note.type) ?? "grey");
  return colours;
}

const { notes, links } = readShelf();
const typeColours = colourByType(notes);
const showLegend = () => byId("legend").replaceChildren(...legend(notes, links, typeColours));
showLegend();

const sky = new Sky(byId("sky"), notes, links, document.querySelector(".zoom"));
const [search, results, panel] = ["search", "results", "panel"].map(byId);
const searchWords = () => wordsIn(search.value);
const noteOf = (node) => notes[node.closest("[data-index]")?.dataset.index] ?? null;
const toggles = [...document.querySelectorAll("[data-only]")];
const chosenFilters = () =>
  toggles.filter((toggle) => toggle.ariaPressed === "true").map(({ dataset }) => dataset.only);
const narrowing = () => JSON.stringify([search.value, chosenFilters(), byId("shelf").value]);
let opener = null; // where the focus returns when the note closes
let listed = ""; // the search and the filters for which the list was made
const places = new Map(); // how far each note was scrolled; the list's is under null
const mostUsedFirst = notes.toSorted(
  (a, b) => b.uses - a.uses || b.in_use - a.in_use || a.name.localeCompare(b.name),
);

function pointAt(note) {
  if (sky.cursor === note) return;
  sky.cursor = note;
  sky.redraw();
}

function select(note) {
  places.set(sky.selected, panel.scrollTop);
  sky.selected = note;
  sky.redraw();
  byId("index").hidden = Boolean(note);
  byId("note").hidden = !note;
  if (note) byId("details").replaceChildren(...details(note, searchWords()));
  panel.scrollTop = places.get(note) ?? 0;
}

function showNote(note) {
  select(note);
  for (const link of panel.querySelectorAll("a[data-index]")) {
    link.href = addressWith({ note: noteOf(link).address });
  }
  byId("note").focus({ preventScroll: true });
  pointAt(null);
}

function openNote(note, from) {
  opener = from;
  record({ note: note.address });
  showNote(note);
  panel.scrollTop = 0;
}

/** For a note that a search has just found. The first mark may well be in its heading. */
function scrollToMatch() {
  const mark = byId("details").querySelector("mark");
  const isOutOfSight = mark?.getBoundingClientRect().bottom > panel.getBoundingClientRect().bottom;
  if (isOutOfSight) mark.scrollIntoView({ block: "center" });
}

function leaveNote() {
  record({ note: "" });
  select(null);
}

function closeNote() {
  const note = sky.selected;
  leaveNote();
  (opener?.isConnected ? opener : search).focus({ preventScroll: true });
  if (opener === sky.node) pointAt(note);
}

function showResults() {
  const [words, filters, shelf] = [searchWords(), chosenFilters(), byId("shelf").value];
  const isNarrowed = words.length || filters.length || shelf;
  listed = narrowing();
  const passing = mostUsedFirst.filter(
    (note) => (!shelf || note.shelf === shelf) && filters.every((name) => FILTERS[name](note)),
  );
  const found = words.length ? findNotes(passing, words) : passing;
  const cards = notes.filter((note) => note.is_card).length;
  const totals = [
    counted(notes.length, "note"),
    cards && counted(cards, "card"),
    counted(links.length, "link"),
  ];
  let count = totals.filter(Boolean).join(" · ");
  if (isNarrowed) count = `${found.length.toLocaleString("en")} of ${totals[0]}`;
  count += words.length ? " · best match first" : " · most used first";
  if (!found.length) count = "No note matches. Try fewer words or filters.";
  byId("count").textContent = count;
  results.replaceChildren(...found.map((note) => resultRow(note, words)));
  if (found.length) results.querySelector("button").tabIndex = 0;
  sky.matches = isNarrowed ? new Set(found) : null;
  sky.cursor = null;
  if (isNarrowed) sky.fit(); // or the matches could all be off screen
  select(null);
  panel.scrollTop = 0;
}

function narrow() {
  record({ note: "", search: search.value, only: chosenFilters(), shelf: byId("shelf").value });
  showResults();
}

function followAddress() {
  const address = readAddress();
  search.value = address.search;
  byId("shelf").value = notes.some(({ shelf }) => shelf === address.shelf) ? address.shelf : "";
  for (const toggle of toggles) {
    toggle.ariaPressed = String(address.only.includes(toggle.dataset.only));
  }
  if (listed !== narrowing()) showResults();
  const note = notes.find((note) => note.address === address.note);
  if (note) showNote(note);
  else select(null);
}

function wireFilters() {
  for (const toggle of toggles) {
    const count = notes.filter(FILTERS[toggle.dataset.only]).length;
    toggle.append(" ", element("span", "soft", count.toLocaleString("en")));
    toggle.addEventListener("click", () => {
      toggle.ariaPressed = String(toggle.ariaPressed !== "true");
      narrow();
    });
  }
  byId("shelf").addEventListener("change", narrow);
}

function wirePanel() {
  search.addEventListener("input", narrow);
  search.addEventListener("keydown", (event) => {
    const first = results.querySelector("button");
    // While an input method composes, Enter and the arrows choose its candidates.
    if (event.isComposing || !first || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    leaveNote();
    if (event.key === "Enter") first.click();
    else first.focus();
  });
  panel.addEventListener("click", (event) => {
    const { target } = event;
    const note = noteOf(target);
    if (!note || event.ctrlKey || event.metaKey) return; // a link may go to a new tab
    event.preventDefault();
    const isResult = results.contains(target);
    openNote(note, isResult ? target.closest("button") : opener);
    if (isResult) scrollToMatch();
    sky.reveal(note, true);
  });
  panel.addEventListener("keydown", (event) => {
    const item = event.target.closest(".rows li");
    if (!item) return;
    const next = {
      ArrowDown: item.nextElementSibling,
      ArrowUp: item.previousElementSibling,
      Home: item.parentNode.firstElementChild,
      End: item.parentNode.lastElementChild,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    if (next) next.firstChild.focus();
    else if (event.key === "ArrowUp" && results.contains(item)) search.focus();
  });
  results.addEventListener("focusin", ({ target }) => {
    results.querySelector("[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
  });
  panel.addEventListener("focusin", ({ target }) => pointAt(noteOf(target)));
  panel.addEventListener("pointermove", ({ target }) => pointAt(noteOf(target)));
  panel.addEventListener("pointerleave", () => pointAt(null));
  byId("back").addEventListener("click", closeNote);
}

function wirePointer() {
  const { node } = sky;
  const pressed = new Map();
  let [travel, target] = [0, null];
  const position = ({ clientX, clientY }) => {
    const { left, top } = node.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const under = (event) => noteOf(event.target) ?? sky.noteAt(position(event));

  node.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    [travel, target] = [pressed.size ? Infinity : 0, under(event)];
    pressed.set(event.pointerId, position(event));
    node.setPointerCapture(event.pointerId);
  });
  node.addEventListener("pointermove", (event) => {
    const [before, now] = [pressed.get(event.pointerId), position(event)];
    if (!before) {
      pointAt(under(event));
      node.classList.toggle("pointing", Boolean(sky.cursor));
      return;
    }
    const other = [...pressed.values()].find((point) => point !== before);
    if (other) sky.zoom(apart(now, other) / (apart(before, other) || 1), other);
    else sky.pan(now.x - before.x, now.y - before.y);
    travel += apart(now, before);
    pressed.set(event.pointerId, now);
  });
  node.addEventListener("lostpointercapture", (event) => pressed.delete(event.pointerId));
  node.addEventListener("pointerleave", () => pointAt(null));
  node.addEventListener("click", () => {
    if (travel > 5) return;
    if (target) openNote(target, node);
    else leaveNote();
  });
  const onWheel = (event) => {
    event.preventDefault();
    // A trackpad's pinch arrives as a wheel with Ctrl held, in much smaller steps.
    const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
    sky.zoom(Math.exp(clamp(-event.deltaY * rate, -0.5, 0.5)), position(event));
  };
  node.addEventListener("wheel", onWheel, { passive: false });
  byId("zoom-in").addEventListener("click", () => sky.zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => sky.zoom(1 / ZOOM_STEP));
  byId("fit").addEventListener("click", () => sky.fit());
}

function stepTowards(direction) {
  const note = sky.noteTowards(sky.cursor ?? sky.selected, direction);
  if (!note) return;
  sky.node.focus();
  pointAt(note);
  sky.reveal(note);
  byId("spoken").textContent = `${note.name}. ${note.description}`;
}

function focusSearch() {
  search.focus();
  search.select();
}

function stepBack() {
  if (sky.selected) return closeNote();
  if (results.contains(document.activeElement)) search.focus();
  search.value = "";
  narrow();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  const onSky = target === sky.node || target === document.body;
  const direction = onSky && DIRECTIONS[key];
  if (key === "Escape") stepBack();
  else if (target === search || target === byId("shelf")) return;
  else if (key === "/") focusSearch();
  else if (key === "+" || key === "=") sky.zoom(ZOOM_STEP);
  else if (key === "-") sky.zoom(1 / ZOOM_STEP);
  else if (key === "0") sky.fit();
  else if (direction && event.shiftKey) sky.pan(-80 * direction[0], -80 * direction[1]);
  else if (direction) stepTowards(direction);
  else if (key === "Enter" && onSky && sky.cursor) openNote(sky.cursor, sky.node);
  else return;
  event.preventDefault();
}

wireFilters();
wirePanel();
wirePointer();
addEventListener("popstate", followAddress);
document.addEventListener("keydown", onKey);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  showLegend();
  sky.redraw();
});
followAddress();

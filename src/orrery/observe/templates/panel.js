// The list, the open note and the legend. Users' text enters the page as text nodes, except for a
// note's body, which note_html.py has rendered and escaped.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
const triggersOf = ({ rule }) => (rule ? [...rule.commands, ...rule.paths, ...rule.tools] : []);
const tag = (text, tone = "") => text && element("span", `tag ${tone}`, text);
/** What stands between backticks is set as code. */
const withCode = (text) =>
  text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part));

function useCount(note) {
  if (note.uses) return counted(note.uses, "use");
  return note.in_use ? "in use" : "never used";
}

function ruleTags({ rule }) {
  if (!rule) return [];
  const { refused, asked } = rule.effects;
  const speaks = Object.keys(rule.effects).some((effect) => effect !== "nothing");
  return [
    refused && tag("deny", "bad"),
    asked && tag("ask", "warm"),
    speaks && !refused && !asked && tag(rule.inferred ? "inferred" : "remind"),
    rule.always && tag("always", "good"),
    !speaks && !rule.always && tag("silent"),
  ];
}

function dot(colour, ...shapes) {
  const node = element("span", ["dot", ...shapes.filter(Boolean)].join(" "));
  node.style.color = `var(--${colour})`;
  return node;
}

/** The words of a search, folded. A phrase in quotes counts as one, even while it is still open. */
function wordsIn(search) {
  const parts = fold(search).split(/["“”„「」]/);
  const words = parts.flatMap((part, i) => (i % 2 ? part.trim() : part.split(/\s+/)));
  return words.filter(Boolean).map((word) => word.replace(/\s+/g, " "));
}

/** Notes that hold every word, as a substring: Chinese has no spaces to split on. */
function findNotes(notes, words) {
  const patterns = words.map((word) => patternFor([word]));
  const holds = (text) => patterns.every((pattern) => pattern.test(text));
  for (const note of notes) {
    const { description, title, tags, aliases, cues } = note;
    const file = note.address.slice(note.address.indexOf("/") + 1);
    const about = [description, title, file, tags, aliases, cues, triggersOf(note)].flat();
    note.folded ??= [note.name, about.join("\n"), `${note.text}\n${note.source}`].map(fold);
  }
  const rank = ({ folded: [name, about] }) =>
    name === words.join(" ") ? 0 : holds(name) ? 1 : holds(`${name}\n${about}`) ? 2 : 3;
  return notes.filter((note) => holds(note.folded.join("\n"))).sort((a, b) => rank(a) - rank(b));
}

/** The words are folded, and the text is not: a letter also stands for its accented forms. */
const ACCENTED = Map.groupBy(
  Array.from({ length: 0x1f00 - 0xc0 }, (_, i) => String.fromCodePoint(0xc0 + i)).filter(
    (letter) => fold(letter) !== letter.toLowerCase() && /^\p{L}$/u.test(letter),
  ),
  fold,
);
const letterPattern = (letter) =>
  ACCENTED.has(letter) && /\p{L}/u.test(letter)
    ? `[${letter}${ACCENTED.get(letter).join("")}]`
    : letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
/** A phrase may run over the end of a line, and over Markdown's marks for code and emphasis. */
const wordPattern = (word) => [...word].map(letterPattern).join("").replaceAll(" ", "[\\s`*_]+");
const patternFor = (words) => new RegExp(`(${words.map(wordPattern).join("|")})`, "iu");

function marked(text, words) {
  if (!words.length) return [text];
  const parts = text.split(patternFor(words));
  // One common letter can match a long note too often to mark.
  if (parts.length > 2000) return [text];
  return parts.map((part, i) => (i % 2 ? element("mark", "", part) : part));
}

function renderedBody(note, words) {
  const body = element("div", "markdown");
  body.innerHTML = note.html;
  const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (words.length && walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) text.replaceWith(...marked(text.data, words));
  return body;
}

/** The description, or the part of the text that explains a match. */
function excerpt(note, words) {
  const pattern = words.length && patternFor(words);
  const at =
    pattern && !pattern.test(`${note.name}\n${note.description}`) ? note.text.search(pattern) : -1;
  if (at < 0) return note.description || note.text.slice(0, 160).replace(/^#+ /gm, "");
  const start = Math.max(at - 14, 0);
  return (start ? "…" : "") + note.text.slice(start, at + 100);
}

function row(note, aside, about, words = []) {
  const button = element(
    "button",
    "",
    dot(note.colour, note.is_card && "card", note.shelf, note.superseded_by && "superseded"),
    element("span", "clipped", ...marked(note.name, words)),
    element("span", "soft", aside),
    about && element("span", "about soft clipped", ...ruleTags(note), ...marked(about, words)),
  );
  button.dataset.index = note.index;
  return element("li", "", button);
}

function resultRow(note, words) {
  const item = row(note, useCount(note), excerpt(note, words) || " ", words);
  item.firstChild.tabIndex = -1; // arrows move within the list, so Tab can leave it at once
  return item;
}

function revisionRow({ revision, at, author }) {
  const date = new Date(at);
  const local = new Date(date - date.getTimezoneOffset() * 60_000);
  const when = isNaN(date) ? at : local.toISOString().slice(0, 16).replace("T", " ");
  return element(
    "li",
    "",
    element("time", "", when),
    element("span", "soft", author),
    element("code", "soft", revision.slice(0, 8)),
  );
}

function describe(roles) {
  const mutual = roles.has(KINDS.link.out) && roles.has(KINDS.link.in);
  return mutual && roles.size === 2 ? "linked both ways" : [...roles].join(", ");
}

/** By the effects of rule_effects.py: for a rule without a condition, and for one with. */
const EFFECTS = {
  refused: ["Each of these is refused", "These are refused"],
  asked: ["You are asked before each of these", "You are asked before these"],
  held: [
    "The first of these in a context window waits until the model has read the note",
    "These are held, and go through only when the agent repeats them,",
  ],
  unheld: [
    "The model gets the note with the first of these in a context window, which goes ahead",
    "These go ahead, and the model gets the note,",
  ],
  early: ["The model gets the note with its first edit in a context window, to keep in mind for"],
  sent_back: ["", "The agent is sent back to work, once a turn,"],
  nothing: ["Nothing happens at"],
};

function ruleParts({ rule }, words) {
  const effects = Object.entries(rule.effects).map(([effect, triggers]) => {
    const [plain, conditional] = EFFECTS[effect];
    const sentence = rule.conditions && conditional ? `${conditional} ${rule.conditions}` : plain;
    const chips = triggers.map((text) =>
      element("code", "", ...marked(text.replace(/^!/, "except "), words)),
    );
    return element(
      "div",
      "effect",
      element("p", "", ...withCode(`${sentence}:`)),
      element("p", "triggers cues", ...chips),
    );
  });
  return [
    rule.always && element("p", "effect", "Given at the start of every session."),
    ...effects,
    rule.inferred && element("p", "effect soft", "These triggers are inferred from its text."),
    ...rule.caveats.map((text) => element("p", "effect caveat", ...withCode(text))),
  ];
}

function details(note, words) {
  const section = (title, ...body) => element("section", "", element("h3", "", title), ...body);
  const neighbours = new Map();
  for (const { other, role } of note.ties) {
    neighbours.set(other, (neighbours.get(other) ?? new Set()).add(role));
  }
  const title = element("h2", "", ...marked(note.name, words));
  title.id = "name";
  return [
    title,
    ...[...new Set([note.title, note.description])].map(
      (line) => line && element("p", "soft", ...marked(line, words)),
    ),
    element(
      "p",
      "tags",
      tag(note.is_card && "card", "warm"),
      tag(note.type),
      ...note.tags.map((name) => tag(`#${name}`)),
      tag(`${note.shelf} shelf`),
      ...ruleTags(note),
      tag(useCount(note), note.in_use ? "good" : ""),
      ...note.stale.map((why) => tag(`may be stale: ${why}`, "bad")),
      tag(note.superseded_by && `superseded by ${note.superseded_by}`, "bad"),
    ),
    note.text && renderedBody(note, words),
    note.rule && section("What it does", ...ruleParts(note, words)),
    note.cues.length &&
      section(
        "Cues: prompts that should bring it up",
        element("ul", "cues", ...note.cues.map((cue) => element("li", "", ...marked(cue, words)))),
      ),
    note.aliases.length && section("Also called", element("p", "", note.aliases.join(" · "))),
    section(
      "Source",
      element("p", "", note.source || "Not recorded"),
      element("code", "soft", note.path),
    ),
    neighbours.size &&
      section(
        "Neighbours",
        element(
          "ul",
          "rows",
          ...[...neighbours].map(([other, roles]) => row(other, describe(roles))),
        ),
      ),
    section(
      "History",
      note.history.length
        ? element("ol", "history", ...note.history.map(revisionRow))
        : element("p", "soft", "No earlier revisions"),
    ),
  ].filter(Boolean);
}

function linkSample(kind) {
  const canvas = Object.assign(element("canvas"), { width: 44, height: 20 });
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  pen.lineWidth = 1.5;
  drawLink(pen, kind, { x: 0, y: 5, r: -2 }, { x: 22, y: 5, r: -2 }, paint(kind.colour));
  return canvas;
}

/** Explains only what this shelf has. */
function legend(notes, links, typeColours) {
  const entry = (...parts) => element("li", "", ...parts);
  const some = (test, ...parts) => notes.some(test) && entry(...parts);
  const kinds = new Set(links.map((link) => link.kind));
  return [
    entry(dot("faint"), dot("faint", "heavy"), "size: how much it is used"),
    some((note) => note.is_card, dot("sun", "card"), "card"),
    ...[...typeColours].map(([type, colour]) => entry(dot(colour), type)),
    some((note) => note.colour === "grey", dot("grey"), typeColours.size ? "other" : "note"),
    some((note) => note.shelf === "user", dot("soft", "user"), "user shelf"),
    some((note) => note.shelf === "team", dot("soft", "team"), "team shelf"),
    some((note) => note.superseded_by, dot("soft", "superseded"), "superseded"),
    ...Object.entries(KINDS).map(
      ([key, kind]) => kinds.has(key) && entry(linkSample(kind), kind.name),
    ),
  ].filter(Boolean);
}

// The drawing, and the camera over it.

// `out` and `in` describe the other note, as seen from the link's source and from its target.
const KINDS = {
  link: { name: "link", out: "linked to", in: "links here", colour: "soft", dash: [] },
  mention: { name: "mention", out: "mentioned", in: "mentions this", colour: "soft", dash: [5, 4] },
  depends_on: {
    name: "depends on",
    out: "needed",
    in: "needs this",
    colour: "blue",
    dash: [],
    arrow: true,
  },
  supersedes: {
    name: "supersedes",
    out: "superseded",
    in: "supersedes this",
    colour: "brass",
    dash: [7, 3],
    arrow: true,
  },
  conflicts_with: {
    name: "conflict",
    out: "conflicts",
    in: "conflicts",
    colour: "red",
    dash: [3, 3],
  },
  co_use: {
    name: "used together",
    out: "used together",
    in: "used together",
    colour: "green",
    dash: [1.5, 3.5],
  },
};

const COLOURS = "page ink soft orbit sun brass red green grey blue teal violet rose olive".split(
  " ",
);
const theme = getComputedStyle(document.documentElement);
const paint = (name) => theme.getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function drawLink(pen, kind, from, to, colour) {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const step = ({ x, y }, by, turn = 0) => [
    x + by * Math.cos(angle + turn),
    y + by * Math.sin(angle + turn),
  ];
  const [x, y] = step(to, -to.r - 2);
  pen.strokeStyle = pen.fillStyle = colour;
  pen.setLineDash(kind.dash);
  pen.beginPath();
  pen.moveTo(...step(from, from.r + 2));
  pen.lineTo(x, y);
  pen.stroke();
  pen.setLineDash([]);
  if (!kind.arrow) return;
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(...step({ x, y }, -7, 0.45));
  pen.lineTo(...step({ x, y }, -7, -0.45));
  pen.fill();
}

function drawBody(pen, { x, y, r, note, current }, colours) {
  const colour = colours[note.colour];
  const circle = (radius) => {
    pen.beginPath();
    pen.arc(x, y, radius, 0, TURN);
  };
  if (note.is_card) {
    const glow = pen.createRadialGradient(x, y, r * 0.8, x, y, r * 2.6);
    glow.addColorStop(0, `${colour}55`);
    glow.addColorStop(0.4, `${colour}1a`);
    glow.addColorStop(1, `${colour}00`);
    pen.fillStyle = glow;
    circle(r * 2.6);
    pen.fill();
  }
  pen.strokeStyle = colour;
  pen.lineWidth = Math.min(1.5, r / 3);
  if (note.shelf === "user") {
    circle(r);
    pen.stroke();
  }
  if (note.shelf === "team") {
    pen.beginPath();
    for (const [i, j] of [
      [0, -1],
      [1, 0],
      [0, 1],
      [-1, 0],
    ])
      pen.lineTo(x + 1.2 * r * i, y + 1.2 * r * j);
    pen.closePath();
  } else {
    circle(note.shelf === "user" ? r * 0.62 : r);
  }
  // The page's colour goes underneath, so that lines don't show through a dimmed body.
  pen.save();
  pen.globalAlpha = 1;
  pen.fillStyle = colours.page;
  pen.fill();
  pen.restore();
  pen.fillStyle = colour;
  if (note.superseded_by) pen.stroke();
  else pen.fill();
  if (current) {
    pen.globalAlpha = 1;
    pen.strokeStyle = colours.ink;
    pen.lineWidth = 1.5;
    circle(r + 4.5);
    pen.stroke();
  }
}

class Sky {
  selected = null; // the note that is open
  cursor = null; // the note under the pointer or the keyboard
  matches = null; // the notes that a search found, while there is one
  #camera = { x: 0, y: 0, scale: 1 };
  #moved = false;
  #frame = 0;

  constructor(node, notes, links, reserved) {
    Object.assign(this, { node, links, reserved, orbits: layOut(notes) });
    this.notes = notes.toSorted(byWeight);
    this.canvas = node.querySelector("canvas");
    this.labels = new Labels(node.querySelector("#labels"));
    this.#resize();
    new ResizeObserver(() => this.#resize()).observe(node);
  }

  #resize() {
    [this.width, this.height] = [this.node.clientWidth, this.node.clientHeight];
    if (this.#moved) this.redraw();
    else this.fit();
  }

  #framing(notes, orbits = []) {
    const span = (axis, stretch) => {
      const ends = [
        ...notes.flatMap((n) => [n[axis] - n.radius, n[axis] + n.radius]),
        ...orbits.flatMap((o) => [o[axis] - o.radius * stretch, o[axis] + o.radius * stretch]),
      ];
      return [ends.reduce((a, b) => Math.min(a, b)), ends.reduce((a, b) => Math.max(a, b))];
    };
    const [[left, right], [top, bottom]] = [span("x", TILT), span("y", 1)];
    const scale = Math.min(
      (0.86 * this.width) / (right - left),
      (0.9 * this.height) / (bottom - top),
    );
    return { x: (left + right) / 2, y: (top + bottom) / 2, scale: clamp(scale, 0.01, 2) };
  }

  #look(camera) {
    Object.assign(this.#camera, camera);
    this.#moved = true;
    this.redraw();
  }

  fit() {
    this.home = this.#framing(this.notes, this.orbits);
    this.#look(this.home);
    this.#moved = false;
  }

  pan(dx, dy) {
    const { x, y, scale } = this.#camera;
    this.#look({ x: x - dx / scale, y: y - dy / scale });
  }

  /** Zooms while the given point on screen stays where it is. */
  zoom(factor, at = { x: this.width / 2, y: this.height / 2 }) {
    const { x, y, scale: before } = this.#camera;
    const scale = clamp(before * factor, this.home.scale / 2, 5);
    const shift = 1 / before - 1 / scale;
    this.#look({
      x: x + (at.x - this.width / 2) * shift,
      y: y + (at.y - this.height / 2) * shift,
      scale,
    });
  }

  /** Brings a note on screen and, if asked, close enough to read the names around it. */
  reveal(note, closely = false) {
    if (closely && this.#camera.scale < 0.5)
      return this.#look({ x: note.x, y: note.y, scale: 0.9 });
    const { x, y } = this.project(note);
    const [dx, dy] = [clamp(x, 30, this.width - 30) - x, clamp(y, 24, this.height - 24) - y];
    if (dx || dy) this.#look({ x: note.x, y: note.y });
  }

  project({ x, y, radius }) {
    const { scale, ...centre } = this.#camera;
    return {
      x: (x - centre.x) * scale + this.width / 2,
      y: (y - centre.y) * scale + this.height / 2,
      r: radius * scale ** (scale < 1 ? 0.8 : 0.6),
    };
  }

  /** The note nearest to a point on screen, if its edge is within `reach`. */
  noteAt(point, reach = 8, among = this.notes) {
    let [best, least] = [null, reach];
    for (const note of among) {
      const { x, y, r } = this.project(note);
      const distance = Math.hypot(x - point.x, y - point.y) - r;
      if (distance < least) [best, least] = [note, distance];
    }
    return best;
  }

  /** The next note in a direction, keeping to the search's matches. */
  noteTowards(from, [dx, dy]) {
    const among = this.matches ?? this.notes;
    if (!from) return this.noteAt({ x: this.width / 2, y: this.height / 2 }, Infinity, among);
    let [best, least] = [from, Infinity];
    for (const note of among) {
      const ahead = (note.x - from.x) * dx + (note.y - from.y) * dy;
      const aside = Math.abs((note.x - from.x) * dy - (note.y - from.y) * dx);
      if (ahead > 1 && ahead + 2 * aside < least) [best, least] = [note, ahead + 2 * aside];
    }
    return best;
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw() {
    const { canvas, width, height, selected, cursor, matches } = this;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const colours = Object.fromEntries(COLOURS.map((name) => [name, paint(name)]));

    const near = new Set(selected ? [selected, ...selected.ties.map((tie) => tie.other)] : matches);
    const bodies = this.notes
      .map((note) => ({ note, ...this.project(note) }))
      .filter(({ x, y, r }) => x > -r && y > -r && x < width + r && y < height + r);
    for (const body of bodies) {
      body.current = body.note === selected || body.note === cursor;
      body.near = near.has(body.note);
      body.urgent = body.current || body.near || body.note.is_card;
    }

    this.#drawOrbits(pen, colours);
    this.#drawLinks(pen, colours);
    const dimmed = selected ? 0.7 : matches ? 0.18 : 1;
    for (const body of bodies) {
      pen.globalAlpha = (selected ? body.urgent : body.near || body.current) ? 1 : dimmed;
      drawBody(pen, body, colours);
    }

    const rank = (body) => (body.current ? 0 : body.near ? 1 : 2);
    // From far away, names of specks would only crowd out those of the cards.
    const deserving = (body) =>
      matches && !selected ? body.near || body.current : body.urgent || body.r > 3.5;
    const wanted = bodies.filter(deserving);
    const { offsetLeft: x, offsetTop: y, offsetWidth: w, offsetHeight: h } = this.reserved;
    wanted.sort((a, b) => rank(a) - rank(b));
    this.labels.place(wanted, bodies, { width, height, reserved: { x, y, w, h } });
  }

  #drawOrbits(pen, colours) {
    for (const orbit of this.orbits) {
      const { x, y } = this.project(orbit);
      const radius = orbit.radius * this.#camera.scale;
      pen.globalAlpha = orbit.lit ? 0.38 : 1;
      pen.strokeStyle = orbit.lit ? colours.sun : colours.orbit;
      pen.beginPath();
      pen.ellipse(x, y, radius * TILT, radius, 0, 0, TURN);
      pen.stroke();
    }
  }

  #drawLinks(pen, colours) {
    const active = [this.selected, this.cursor];
    // Links fade as they multiply, or they would bury the bodies.
    const strength = (count, plenty) => clamp(plenty / count, 0.1, 0.45);
    for (const { source, target, kind } of this.links) {
      const [from, to] = [this.project(source), this.project(target)];
      if (Math.max(from.x, to.x) < 0 || Math.min(from.x, to.x) > this.width) continue;
      if (Math.max(from.y, to.y) < 0 || Math.min(from.y, to.y) > this.height) continue;
      const lit = active.includes(source) || active.includes(target);
      const resting =
        source.system === target.system
          ? strength(source.system.members.length, 5)
          : strength(this.links.length, 40);
      pen.globalAlpha = lit ? 1 : resting * (this.matches ? 0.35 : 1);
      pen.lineWidth = lit ? 1.5 : 1;
      const style = lit || this.#camera.scale > 0.5 ? KINDS[kind] : { dash: [] };
      drawLink(pen, style, from, to, colours[KINDS[kind].colour]);
    }
  }
}

// Where each note sits. Nothing is random or simulated, so a shelf always gives the same picture.

const SPACING = 34; // clear space between two bodies
const TILT = 1.3; // orbits are this much wider than tall, which suits windows and labels
const TURN = 2 * Math.PI;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

// Logarithmic: most masses lie between 1 and 3, and one of 50 must not hide its neighbours.
const radiusOf = (note) =>
  5.5 * (1 + 0.85 * Math.log(Math.max(note.mass, 1))) + (note.is_card ? 7 : 0);

const byWeight = (a, b) => b.is_card - a.is_card || b.mass - a.mass || a.index - b.index;

/** Groups notes around cards, then around the best-linked of the rest. Others stay loose. */
function findSystems(notes) {
  const systems = [];
  const found = (centre) => {
    centre.system = { centre, members: [] };
    systems.push(centre.system);
  };
  const join = (note, system) => {
    note.system = system;
    system.members.push(note);
  };
  // Being used together is weaker evidence of belonging than anything the notes say.
  const hosts = (note) =>
    note.ties.toSorted((a, b) => (a.kind === "co_use") - (b.kind === "co_use")).map((t) => t.other);
  const free = (list) => [...new Set(list)].filter((note) => !note.system);

  notes.filter((note) => note.is_card).forEach(found);
  for (const note of free(notes)) {
    const card = hosts(note).find((other) => other.is_card);
    if (card) join(note, card.system);
  }
  for (const hub of free(notes).sort((a, b) => b.ties.length - a.ties.length || byWeight(a, b))) {
    if (hub.system || !hub.ties.length) continue;
    const [moons, host] = [free(hosts(hub)), hosts(hub).find((other) => other.system)];
    if (host && moons.length < 3) {
      join(hub, host.system);
    } else {
      found(hub);
      for (const moon of moons) join(moon, hub.system);
    }
  }
  return { systems, loose: free(notes).sort(byWeight) };
}

/** Spreads notes over rings around the origin, starting outside `inner`. Returns the rings. */
function fillRings(notes, inner, phase) {
  const rings = [];
  const arc = (note) => 2 * note.radius + SPACING;
  let edge = inner;
  for (let next = 0; next < notes.length;) {
    const start = next;
    const room = TURN * (edge + SPACING + notes[start].radius);
    let used = 0;
    do used += arc(notes[next++]);
    while (next < notes.length && used + arc(notes[next]) <= room);

    const ring = notes.slice(start, next);
    const thickness = Math.max(...ring.map((note) => note.radius));
    const radius = edge + SPACING + thickness;
    let angle = phase + rings.length * GOLDEN_ANGLE;
    for (const note of ring) {
      const share = (TURN * arc(note)) / used;
      note.x = radius * Math.cos(angle + share / 2);
      note.y = radius * Math.sin(angle + share / 2);
      angle += share;
    }
    rings.push(radius);
    edge = radius + thickness;
  }
  return { rings, edge };
}

/** Gives each system the free spot nearest to the middle and to the systems it is linked with. */
function pack(systems) {
  const area = systems.reduce((sum, { edge }) => sum + (edge + SPACING) ** 2, 0);
  const reach = 2.5 * Math.sqrt(area) + SPACING;
  const count = 6000;
  const spots = Array.from({ length: count }, (_, i) => {
    const distance = reach * Math.sqrt(i / count);
    const angle = i * GOLDEN_ANGLE;
    return { x: distance * Math.cos(angle), y: distance * Math.sin(angle), clear: Infinity };
  });
  const apart = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);
  const placed = new Set();

  for (const system of systems.toSorted((a, b) => b.edge - a.edge)) {
    const linked = [system.centre, ...system.members]
      .flatMap((note) => note.ties.map((tie) => tie.other.system))
      .filter((other) => placed.has(other));
    const mean = (axis) => linked.reduce((sum, other) => sum + other[axis], 0) / linked.length;
    const origin = { x: 0, y: 0 };
    const pull = linked.length ? { x: mean("x"), y: mean("y") } : origin;
    let [best, least] = [spots.at(-1), Infinity];
    for (const spot of spots) {
      if (spot.clear < system.edge + SPACING) continue;
      const cost = apart(spot, origin) + 0.4 * apart(spot, pull);
      if (cost < least) [best, least] = [spot, cost];
    }
    Object.assign(system, { x: best.x, y: best.y });
    placed.add(system);
    for (const spot of spots) spot.clear = Math.min(spot.clear, apart(spot, system) - system.edge);
  }
}

/** Moves the systems so that a small circle about the origin holds them. Returns its radius. */
function centreSystems(systems) {
  if (!systems.length) return 0;
  const extent = (system) => Math.hypot(system.x, system.y) + system.edge;
  for (let step = 2; step < 200; step++) {
    const { x, y } = systems.reduce((a, b) => (extent(b) > extent(a) ? b : a));
    for (const system of systems) {
      system.x -= x / step;
      system.y -= y / step;
    }
  }
  return Math.max(...systems.map(extent));
}

/** Sets `x`, `y` and `radius` on every note, and returns the orbits to draw. */
function layOut(notes) {
  for (const note of notes) Object.assign(note, { x: 0, y: 0, radius: radiusOf(note) });
  const { systems, loose } = findSystems(notes);
  systems.forEach((system, i) => {
    const { centre, members } = system;
    const inner = centre.radius + (centre.is_card && members.length ? 14 : 0);
    Object.assign(system, fillRings(members, inner, 0.6 + i * GOLDEN_ANGLE));
  });
  pack(systems);
  const inner = centreSystems(systems);

  const orbits = [];
  for (const { centre, members, rings, x, y } of systems) {
    for (const note of [centre, ...members]) Object.assign(note, { x: note.x + x, y: note.y + y });
    orbits.push(...rings.map((radius) => ({ x: x * TILT, y, radius, lit: centre.is_card })));
  }
  // Loose notes form a belt, the heaviest innermost. With no systems, that one takes the middle.
  const middle = systems.length ? null : loose.shift();
  const belt = fillRings(loose, middle ? middle.radius + 14 : inner, 0.3);
  orbits.push(...belt.rings.map((radius) => ({ x: 0, y: 0, radius, lit: false })));

  for (const note of notes) note.x *= TILT;
  return orbits;
}

// Names beside the bodies. The most important go first, and one that finds no room is left out.

const LABEL_HEIGHT = 17;
const LABEL_WIDTH = 200;

/** Rectangles on screen, bucketed so that a test for overlap looks only at those nearby. */
class Occupied {
  #cells = new Map();

  *#keys({ x, y, w, h }) {
    for (let i = x >> 6; i <= (x + w) >> 6; i++) {
      for (let j = y >> 6; j <= (y + h) >> 6; j++) yield i * 4096 + j;
    }
  }

  add(box) {
    for (const key of this.#keys(box)) {
      if (!this.#cells.has(key)) this.#cells.set(key, []);
      this.#cells.get(key).push(box);
    }
  }

  hits(a) {
    const overlaps = (b) =>
      a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
    for (const key of this.#keys(a)) if (this.#cells.get(key)?.some(overlaps)) return true;
    return false;
  }
}

class Labels {
  #ruler = document.createElement("canvas").getContext("2d");
  #font = getComputedStyle(document.body).fontFamily;
  #made = new Map();

  constructor(layer) {
    this.layer = layer;
  }

  #labelFor(note) {
    if (!this.#made.has(note)) {
      this.#ruler.font = `${note.is_card ? 600 : 400} 12px ${this.#font}`;
      const measure = (text) => this.#ruler.measureText(text).width;
      let text = note.name.replace(/\s+/g, " ");
      for (const letters = [...text].slice(0, 60); measure(text) > LABEL_WIDTH; letters.pop()) {
        text = `${letters.join("")}…`;
      }
      const node = document.createElement("span");
      node.textContent = text;
      node.dataset.index = note.index;
      this.#made.set(note, { node, width: Math.ceil(measure(text)) + 8 });
    }
    return this.#made.get(note);
  }

  /** `wanted` holds bodies in order of importance; an `urgent` one may cover minor bodies. */
  place(wanted, bodies, { width, height, reserved }) {
    const [taken, minor] = [new Occupied(), new Occupied()];
    taken.add(reserved);
    for (const { x, y, r, note, current } of bodies) {
      (note.is_card || current ? taken : minor).add({ x: x - r, y: y - r, w: 2 * r, h: 2 * r });
    }
    const limit = Math.max(8, (width * height) / 12000);
    const shown = new Set();

    for (const { x, y, r, note, current, near, urgent } of wanted) {
      if (shown.size >= limit) break;
      const { node, width: w } = this.#labelFor(note);
      const [h, gap] = [LABEL_HEIGHT, r + (current ? 8 : 3)];
      const [below, above] = [
        [x - w / 2, y + gap],
        [x - w / 2, y - gap - h],
      ];
      const [right, left] = [
        [x + gap, y - h / 2],
        [x - gap - w, y - h / 2],
      ];
      const outward = note.x < (note.system?.centre.x ?? 0) ? [left, right] : [right, left];
      const sides = note.is_card
        ? [below, above, ...outward]
        : [outward[0], below, above, outward[1]];
      const boxes = sides
        .map(([x, y]) => ({ x: Math.round(x), y: Math.round(y), w, h }))
        .filter((b) => b.x >= 0 && b.y >= 0 && b.x + w <= width && b.y + h <= height)
        .filter((b) => !taken.hits(b));
      const box = boxes.find((b) => !minor.hits(b)) ?? (urgent ? boxes[0] : null);
      if (!box) continue;
      taken.add({ x: box.x - 3, y: box.y - 2, w: w + 6, h: h + 4 });
      node.className = current ? "current" : near ? "near" : "";
      node.classList.toggle("card", note.is_card);
      node.style.translate = `${box.x}px ${box.y}px`;
      shown.add(node);
    }
    for (const node of [...this.layer.children]) if (!shown.delete(node)) node.remove();
    this.layer.append(...shown);
  }
}

// The search, the filters and the open note stand in the address, so Back and reload keep them.

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return {
    note: parts.get("note") ?? "",
    search: parts.get("search") ?? "",
    only: parts.getAll("only"),
    shelf: parts.get("shelf") ?? "",
  };
}

/** The present address with some parts changed. */
function addressWith(changes) {
  const parts = new URLSearchParams();
  for (const [name, values] of Object.entries({ ...readAddress(), ...changes })) {
    for (const value of [values].flat().filter(Boolean)) parts.append(name, value);
  }
  return `#${parts}`;
}

/** Only opening or closing a note is a step for Back; each typed letter is not. */
function record(changes) {
  const isStep = !("search" in changes) && changes.note !== readAddress().note;
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", addressWith(changes));
  } catch {
    // Safari refuses more than a hundred changes in half a minute. The page works without.
  }
}

// Where the visitor is. It lives in the address's fragment, so that every view
// can be bookmarked and the back button works.

const defaults = { category: "", view: "list", page: "1", filter: "", product: "" };

export function here() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const place = Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, fragment.get(name) ?? value]));
  return { ...place, page: Math.max(1, Number.parseInt(place.page, 10) || 1) };
}

// link is the address of this place with some of its parts changed.
export function link(changes) {
  const parts = Object.entries({ ...here(), ...changes }).filter(([name, value]) => String(value) !== defaults[name]);
  return "#" + new URLSearchParams(parts);
}

export const pageSize = 25;
export const pageOf = (rank) => Math.ceil(rank / pageSize);

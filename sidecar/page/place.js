// Where the visitor is. It lives in the address's fragment, so that every view
// can be bookmarked and the back button works.

// A list's page is the one with the product row, or else with the rank, or else the numbered
// one. So an address that names a row still leads to it when the ranks have changed.
const paging = { row: "", rank: "", page: "1" };
const defaults = { ranking: "", category: "", view: "list", over: "", filter: "", live: "", product: "", ...paging };

export function here() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const place = Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, fragment.get(name) ?? value]));
  return { ...place, page: Math.max(1, Number.parseInt(place.page, 10) || 1) };
}

// link is the address of this place with some of its parts changed.
export function link(changes) {
  const turned = "page" in changes || "rank" in changes;
  const parts = Object.entries({ ...here(), ...(turned && paging), ...changes }).filter(([name, value]) => String(value) !== defaults[name]);
  return "#" + new URLSearchParams(parts);
}

export const pageSize = 25;

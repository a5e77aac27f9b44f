// What the page asks of the sidecar.

import { here, pageSize } from "./place.js";

const timeoutMilliseconds = 5000;
let firstRanking = ""; // of a sidecar that has several

export async function get(route, query = {}) {
  const parameters = new URLSearchParams(query);
  const ranking = here().ranking || firstRanking;
  if (ranking) parameters.set("ranking", ranking);
  const patience = route === "history" ? 3 : 1; // it waits for the store
  const response = await fetch(`v1/${route}?${parameters}`, { cache: "no-cache", signal: AbortSignal.timeout(patience * timeoutMilliseconds) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  firstRanking = answer.rankings?.[0] ?? firstRanking;
  return answer;
}

export async function fetchList(place, ask) {
  const top = await ask("categories", { parent: "", size: 300 });
  const overall = top.categories.find(({ category }) => category === "overall");
  const category = place.category || (overall ?? top.categories[0]).category;
  const moving = place.view === "climbers" || place.view === "entries";
  const { filter, page, row, rank, over } = place;
  const [ranking, movers, children] = await Promise.all([
    ask("ranking", { category, filter, page, page_of: row, rank, size: pageSize }),
    moving && ask("movers", { category, filter, over }),
    category === "overall" ? top : ask("categories", { parent: category, size: 300 }),
  ]);
  let branch = children;
  if (children.total === 0) {
    const parent = children.breadcrumbs.at(-2);
    branch = parent ? await ask("categories", { parent: parent.category, size: 300 }) : top;
  }
  return { category, overall, branch, ranking, movers, rows: moving ? movers[place.view] : ranking.rows };
}

let past = {}; // the last history that came whole

// pastOf asks for a product's history once for each version, since the sidecar reads it from the store.
export async function pastOf(product, version) {
  const key = JSON.stringify([here().ranking, product, version]);
  if (past.key === key) return past.answer;
  const answer = await get("history", { product, version });
  if (!answer.incomplete) past = { key, answer };
  return answer;
}

// fetchProduct gives what product.js shows. A variant is shown as its parent.
export async function fetchProduct(place, ask) {
  if (!place.product) return null;
  const { badges, parent } = (await ask("badges", { product: place.product })).products[0];
  const product = parent ?? place.product;
  if (badges.length === 0) return { product, badges };
  const chosen = badges.find(({ category }) => category === place.category) ?? badges[0];
  const [history, around] = await Promise.all([ask("history", { product }), ask("around", { product, category: chosen.category, radius: 2 })]);
  return { product, variant: parent && place.product, badges, chosen, history, around };
}

// search finds categories by name and products by title.
export async function search(text, size) {
  const [categories, products] = await Promise.all([
    get("categories", { search: text, size }).then((answer) => answer.categories, () => []),
    get("titles", { search: text, size }).then((answer) => answer.rows, () => []),
  ]);
  return { categories, products };
}

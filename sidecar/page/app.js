// Fetches what the address asks for, draws it, and follows new versions.

import { age, count, h, listName, moment, redraw } from "./elements.js";
import * as list from "./list.js";
import { here, link, pageSize } from "./place.js";
import * as product from "./product.js";

const pollMilliseconds = 1000;
const $ = (id) => document.getElementById(id);
const inSearch = () => $("search").contains(document.activeElement);
const narrow = matchMedia("(max-width: 760px)");

let status = null; // the last answer of /v1/status
let shown = null; // the status when the view on screen was chosen
let unreachable = false;
let paused = false;
let drawings = 0; // lets a drawing see that a later one has overtaken it

async function get(route, query = {}) {
  const response = await fetch(`v1/${route}?${new URLSearchParams(query)}`, { cache: "no-cache" });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// A reader who is past the first page stays on the version being read, so that
// no product is skipped or seen twice.
const holding = () => paused || here().page > 1;

async function fetchList(place, ask) {
  const top = await ask("categories", { parent: "", size: 300 });
  const overall = top.categories.find(({ category }) => category === "overall");
  const category = place.category || (overall ?? top.categories[0]).category;
  const moving = place.view === "climbers" || place.view === "entries";
  const [ranking, movers, children] = await Promise.all([
    ask("ranking", { category, page: place.page, size: pageSize, ...(place.filter && !moving && { filter: place.filter }) }),
    moving && ask("movers", { category }),
    category === "overall" ? top : ask("categories", { parent: category, size: 300 }),
  ]);
  let branch = children;
  if (children.total === 0) {
    const parent = children.breadcrumbs.at(-2);
    branch = parent ? await ask("categories", { parent: parent.category, size: 300 }) : top;
  }
  return { category, overall, branch, ranking, rows: moving ? movers[place.view] : ranking.rows, moving };
}

async function fetchProduct(place, ask, compared) {
  if (!place.product) return [];
  const query = { product: place.product };
  const { badges } = (await ask("badges", query)).products[0];
  if (badges.length === 0) return product.unranked(place.product);
  const chosen = badges.find(({ category }) => category === place.category) ?? badges[0];
  const [history, around] = await Promise.all([ask("history", query), ask("around", { ...query, category: chosen.category, radius: 2 })]);
  return product.ranked({ ...query, badges, chosen, history, around, compared });
}

function nothingToList({ moving, ranking }, place, compared) {
  if (moving && !compared) return list.empty("Nothing to compare with yet", "Movers and new entries appear when a ranking is built with the one before it.");
  if (moving) return list.empty(place.view === "climbers" ? "No climbers" : "No new entries", "Look again after the next version.");
  if (ranking.total > 0) return list.empty("Past the end", "This list is shorter than that.");
  return list.empty("No ranked products", place.filter ? "None in this category passes the filter." : "Nothing in this category has sold lately.");
}

async function draw() {
  const drawing = ++drawings;
  if (!status?.tag) {
    shown = null;
    redraw($("list"), list.empty(status?.stale ? "This ranking is too old to show" : "Waiting for the first ranking", "The page will fill by itself when one arrives."));
    redraw($("tree"));
    $("product").hidden = true;
    return;
  }
  if (!shown || !holding()) shown = status;
  const { version } = shown;
  const compared = Boolean(shown.previous_version);
  const place = here();
  const ask = (route, query) => get(route, { ...query, version });
  try {
    const [found, details] = await Promise.all([fetchList(place, ask), fetchProduct(place, ask, compared)]);
    if (drawing !== drawings) return;
    redraw($("tree"), list.tree(found.branch, found.category, found.overall));
    redraw($("list"),
      list.heading(place, found.ranking, status),
      found.rows.length > 0 ? list.table(found.rows, place, compared) : nothingToList(found, place, compared),
      !found.moving && list.pager(place.page, found.ranking.total));
    redraw($("product"), details);
    $("product").hidden = !place.product;
    document.title = `${listName(found.ranking)} · salesrank`;
  } catch (error) {
    if (drawing !== drawings) return;
    if (error.status === 410 && version !== status.version) {
      shown = null;
      return draw();
    }
    if (!error.status || error.status === 410) shown = null; // the next poll tries again
    else redraw($("list"), list.empty("This list cannot be shown", error.message), h("div", { class: "pager" }, h("a", { href: "#" }, "Back to the start")));
  }
  drawStatus();
}

function drawStatus() {
  const about = shown ?? status;
  if (about?.version) {
    $("shop").textContent = about.name;
    $("as-of").textContent = moment(about.as_of);
    $("age").textContent = age(status.age_seconds + (Date.parse(status.as_of) - Date.parse(about.as_of)) / 1000);
    $("version").textContent = about.version;
    $("about").textContent = about.tag
      ? [count(about.products, "product"), about.hidden > 0 && `${count(about.hidden, "product")} hidden`, about.rules].filter(Boolean).join(" · ")
      : "";
  }
  $("live").textContent = paused ? "Paused" : "Live";
  $("live").className = paused || unreachable ? "" : "on";

  const behind = shown && shown.version !== status.version;
  const trouble = unreachable ? "The sidecar does not answer. Trying again." : status.error || status.follower?.error;
  const text = trouble || (behind ? "A newer ranking has arrived. " : "");
  if ($("notice").dataset.text === text) return; // or a screen reader would repeat it
  $("notice").dataset.text = text;
  $("notice").hidden = !text;
  $("notice").replaceChildren(text);
  if (!trouble && behind) $("notice").append(h("button", { type: "button", click: () => { shown = null; draw(); } }, "Show it"));
}

async function poll() {
  const before = status;
  try {
    status = await get("status");
    unreachable = false;
  } catch {
    unreachable = true;
  }
  if (!unreachable) {
    const restrictions = ({ tag, version, stale, filters }) => String([tag.replace(version, ""), stale, filters]);
    const outdated = shown ? shown.version !== status.version && !holding() : status.tag;
    const typing = document.activeElement.matches("#page, #filter");
    if (!before || restrictions(before) !== restrictions(status) || (outdated && !typing)) await draw();
  }
  drawStatus();
  setTimeout(poll, pollMilliseconds);
}

async function suggest() {
  const search = $("query").value.trim();
  const answer = search && await get("categories", { search, size: 8 }).catch(() => null);
  if (search !== $("query").value.trim()) return;
  const searching = inSearch();
  redraw($("matches"), list.matches(answer?.categories ?? []));
  $("matches").hidden = !$("matches").firstChild || !searching;
  if (searching && $("matches").hidden) $("query").focus();
}

// lookUp goes to the product of that id, else to the first category of that name.
async function lookUp(event) {
  event.preventDefault();
  const typed = $("query").value;
  const search = typed.trim();
  if (!search) return;
  const [products, categories] = await Promise.all([
    get("badges", [["product", typed], ["product", search]]).then((answer) => answer.products, () => []),
    get("categories", { search, size: 1 }).then((answer) => answer.categories, () => []),
  ]);
  const known = products.find(({ badges }) => badges.length > 0);
  location.hash = known || categories.length === 0
    ? link({ product: known?.product ?? search })
    : link({ category: categories[0].category, page: 1 });
  if ($("query").value === typed) endSearch();
}

function endSearch() {
  $("query").value = "";
  $("matches").hidden = true;
}

function press(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey && event.key !== "/") return;
  const searching = $("search").contains(event.target);
  if (searching && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
    const stops = [$("query"), ...$("matches").querySelectorAll("a")];
    stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  } else if (searching && event.key === "Escape") {
    endSearch();
    $("list").focus();
  } else if (searching || event.target.matches("input, select")) return;
  else if (event.key === "/") $("query").focus();
  else if (event.key === "ArrowLeft") $("previous")?.click();
  else if (event.key === "ArrowRight") $("next")?.click();
  else if (event.key === "Escape") $("close")?.click();
  else return;
  event.preventDefault();
}

let last = here();
addEventListener("hashchange", async () => {
  const [from, to] = [last, here()];
  last = to;
  const searched = inSearch();
  if (narrow.matches && from.category !== to.category) $("browse").open = false;
  await draw();
  const searchingAgain = inSearch() && (!searched || $("query").value);
  if (searchingAgain) return;
  const opened = to.product && to.product !== from.product;
  if (opened) $("product").scrollIntoView({ block: "nearest" });
  else if (to.page !== from.page || to.category !== from.category) scrollTo(0, 0);
  if (searched) $(opened ? "product" : "list").focus({ preventScroll: true });
  else if (from.product && !to.product) $("list").focus({ preventScroll: true });
});
addEventListener("keydown", press);
addEventListener("click", (event) => { if (event.target !== $("query")) $("matches").hidden = true; });
narrow.addEventListener("change", () => { $("browse").open = !narrow.matches; });
$("browse").open = !narrow.matches;
$("skip").addEventListener("click", () => $("list").focus());
$("query").addEventListener("input", suggest);
$("matches").addEventListener("click", endSearch);
$("search").addEventListener("submit", lookUp);
$("live").addEventListener("click", () => { paused = !paused; drawStatus(); });
poll();

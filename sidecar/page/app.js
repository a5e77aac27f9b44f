// Draws what the address asks for, and follows new versions.

import { fetchList, fetchProduct, get, pastOf, search } from "./api.js";
import { h, listName, moment, redraw } from "./elements.js";
import * as list from "./list.js";
import { here, link } from "./place.js";
import * as product from "./product.js";
import * as frame from "./status.js";

const pollMilliseconds = 1000;
const livePollMilliseconds = 500;
const $ = (id) => document.getElementById(id);
const inSearch = () => $("search").contains(document.activeElement);
const narrow = matchMedia("(max-width: 760px)");

let status = null; // the last answer of /v1/status
let shown = null; // the status when the version on screen was chosen
let page = 1; // on screen
let held = false; // the reader has stayed on a version after another arrived
let news = ""; // why the version on screen is not the one that was being read
let unreachable = "";
let paused = false;
let outdated = false; // the screen lacks a change that must be shown, such as a recall
let drawings = 0; // lets a drawing see that a later one has overtaken it
let released = Promise.resolve(); // settles when the pointer is up, so that no click is lost

// A reader who is past the first page stays on the version being read, so that
// no product is skipped or seen twice.
const holding = () => paused || (!here().live && (held || page > 1));

const busy = () => document.activeElement.matches("#page, #rank, select")
  || (!getSelection().isCollapsed && $("columns").contains(getSelection().anchorNode));

function nothingToList({ movers, ranking }, place) {
  if (movers && !movers.previous_version) {
    return list.empty("Nothing to compare with yet", `Movers and new entries appear when a ranking is built with the one ${place.over ? "of the day" : "just"} before it.`);
  }
  if (movers) return list.empty(place.view === "climbers" ? "No climbers" : "No new entries", "Look again after the next version.");
  if (ranking.total > 0) return list.empty("Past the end", "This list is shorter than that.");
  return list.empty("No ranked products", place.filter ? "None in this category passes the filter." : "Nothing in this category has sold lately.");
}

function drawNothing(...content) {
  redraw($("list"), ...content);
  $("product").hidden = true;
}

async function draw() {
  const drawing = ++drawings;
  outdated = false;
  if (!status?.tag) {
    shown = null;
    redraw($("tree"));
    drawNothing(list.empty(status?.stale ? "This ranking is too old to show" : "Waiting for the first ranking", "The page will fill by itself when one arrives."));
    return;
  }
  shown ??= status;
  const { version, as_of } = shown;
  const place = here();
  const live = Boolean(place.live && status.live);
  const compared = live || Boolean(shown.previous_version);
  const ask = (route, query) => (route === "history" ? pastOf(query.product, version) : get(route, { ...query, ...(live ? { live } : { version }) }));
  try {
    const [found, details] = await Promise.all([fetchList(place, ask), fetchProduct(place, ask)]);
    await released;
    if (drawing !== drawings) return;
    page = found.movers ? 1 : found.ranking.page;
    history.replaceState({ version, as_of, page }, "");
    redraw($("tree"), list.tree(found.branch, found.category, found.overall));
    const drawList = () => redraw($("list"),
      list.heading(place, found.ranking, status),
      found.rows.length > 0 ? list.table(found, { ...place, product: details?.product }, compared) : nothingToList(found, place),
      !found.movers && list.pager(page, found.ranking.total));
    if (live) list.slide($("list"), drawList);
    else drawList();
    redraw($("product"), details ? product.card(details, compared) : []);
    $("product").hidden = !details;
    document.title = `${listName(found.ranking)} · salesrank`;
  } catch (error) {
    if (drawing !== drawings) return;
    if (error.status === 410 && version !== status.version) {
      return showNewest(`The ranking of ${moment(as_of)} is no longer kept, so this is the current one.`);
    }
    if (!error.status || error.status === 410) outdated = true; // the next poll tries again
    else drawNothing(list.empty("This list cannot be shown", error.message), h("div", { class: "pager" }, h("a", { href: "#" }, "Back to the start")));
  }
  drawStatus();
}

function showNewest(why = "") {
  [shown, held, news] = [null, false, why];
  return draw();
}

const drawStatus = () => frame.draw({ status, shown, unreachable, paused, news, live: here().live, showNewest: () => showNewest() });

// noteReturn tells a reader who comes back to a later page that its version has changed.
function noteReturn() {
  const then = history.state;
  news = then?.page > 1 && then.version !== (shown ?? status)?.version ? `When you read this page, it showed the ranking of ${moment(then.as_of)}.` : "";
}

async function fetchStatus() {
  const { ranking } = here();
  try {
    const answer = await get("status");
    if (ranking === here().ranking) [status, unreachable] = [answer, ""];
  } catch (error) {
    unreachable = error.status ? error.message : "The sidecar does not answer. Trying again.";
  }
}

async function poll() {
  const before = status;
  await fetchStatus();
  await released;
  if (!unreachable && status) {
    const restrictions = ({ tag, version, stale, filters, live }) => String([tag.replace(version, ""), stale, filters, live]);
    const behind = shown ? shown.version !== status.version : status.tag;
    held ||= Boolean(shown && behind && page > 1);
    if (!before) noteReturn();
    if (behind && (!shown || (!holding() && !busy()))) await showNewest(shown ? "" : news);
    else if (here().live && before?.live_as_of !== status.live_as_of && !paused && !busy()) await draw();
    else if (!before || outdated || restrictions(before) !== restrictions(status)) await draw();
  }
  if (status || unreachable) drawStatus();
  setTimeout(poll, here().live ? livePollMilliseconds : pollMilliseconds);
}

async function suggest() {
  const text = $("query").value.trim();
  const found = text ? await search(text, 6) : { categories: [], products: [] };
  if (text !== $("query").value.trim()) return;
  const searching = inSearch();
  redraw($("matches"), list.matches(found));
  $("matches").hidden = !$("matches").firstChild || !searching;
  if (searching && $("matches").hidden) $("query").focus();
}

// lookUp goes to the product of that id or whole title, else to the first category of
// that name, else to the best product with that in its title.
async function lookUp(event) {
  event.preventDefault();
  const typed = $("query").value;
  const text = typed.trim();
  if (!text) return;
  const [byID, { categories, products: [byTitle] }] = await Promise.all([
    get("badges", [["product", typed], ["product", text]]).then((answer) => answer.products, () => []),
    search(text, 1),
  ]);
  const known = byID.find(({ badges }) => badges.length > 0) ?? (byTitle?.title.toLowerCase() === text.toLowerCase() ? byTitle : null);
  location.hash = known || categories.length === 0
    ? link({ product: (known ?? byTitle)?.product ?? text })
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

// showRow brings a product's row into view and gives it the keyboard, if it is on the page.
function showRow(id) {
  const row = [...document.querySelectorAll("td.name a")].find((a) => a.dataset.key === "row " + id);
  row?.scrollIntoView({ block: narrow.matches ? "center" : "nearest" });
  row?.focus({ preventScroll: true });
  return Boolean(row);
}

let last = here();
addEventListener("hashchange", async () => {
  const [from, to, pageBefore] = [last, here(), page];
  last = to;
  const searched = inSearch();
  if (from.ranking !== to.ranking) {
    [shown, held] = [null, false];
    await fetchStatus();
  }
  noteReturn();
  await draw();
  const searchingAgain = inSearch() && (!searched || $("query").value);
  if (searchingAgain) return;
  const opened = to.product && to.product !== from.product;
  const closed = from.product && !to.product;
  if (closed && showRow(from.row || from.product)) return;
  if (!opened && to.row && to.product && showRow(to.row)) return;
  if (opened) $("product").scrollIntoView({ block: "nearest" });
  else if (to.rank) document.querySelector("tr.sought")?.scrollIntoView({ block: "center" });
  else if (page !== pageBefore || to.category !== from.category) scrollTo(0, 0);
  if (searched) $(opened ? "product" : "list").focus({ preventScroll: true });
  else if (closed) $("list").focus({ preventScroll: true });
});
history.scrollRestoration = "manual";
addEventListener("pointerdown", () => {
  released = new Promise((resolve) => { // a click follows its pointerup at once
    for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => setTimeout(resolve, 50), { once: true });
  });
});
addEventListener("keydown", press);
addEventListener("click", (event) => {
  if (event.target !== $("query")) $("matches").hidden = true;
  if (event.target.closest(".badges a")?.hash === location.hash) showRow(here().row); // the address will not change
});
narrow.addEventListener("change", () => { $("browse").open = !narrow.matches; });
$("browse").open = !narrow.matches;
$("skip").addEventListener("click", () => $("list").focus());
$("query").addEventListener("input", suggest);
$("matches").addEventListener("click", endSearch);
$("search").addEventListener("submit", lookUp);
$("live").addEventListener("click", () => { paused = !paused; drawStatus(); });
poll();

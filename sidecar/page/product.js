// One product: its badges, its rank over time and its neighbours.

import { change, compact, count, h, listName, moment, number, svg } from "./elements.js";
import { empty } from "./list.js";
import { link } from "./place.js";

const close = () => h("a", { id: "close", href: link({ product: "" }), "aria-label": "Close the product" }, "×");

export const card = (details, compared) => (details.badges.length > 0 ? ranked(details, compared) : unranked(details.product));

function unranked(product) {
  return [close(), h("h2", {}, product),
    empty("No rank", "It has no counted sales, it is hidden, or its id is spelt otherwise. Ids are exact, letter case included.")];
}

// ranked describes a product. chosen is the badge whose list is plotted.
function ranked({ product, variant, badges, chosen, history, around }, compared) {
  const title = around.rows.find((row) => row.product === product)?.title;
  const inList = (versions) => versions.map(({ as_of, badges }) =>
    ({ as_of, rank: badges.find(({ category }) => category === chosen.category)?.rank }));
  const [hours, days] = [inList(history.hours), inList(history.days)];
  const best = inList(history.best).find(({ rank }) => rank);
  return [
    close(),
    h("h2", {}, title || product),
    title && title !== product && h("code", {}, product),
    variant && h("p", { class: "hint" }, `${variant} is one of its variants.`),
    h("ul", { class: "badges" }, badges.map((badge) =>
      h("li", {}, h("a", {
        href: link({ category: badge.category, view: "list", filter: "", page: 1, row: product }),
        "data-key": badge.category, "aria-current": badge === chosen && "true", title: badge.path,
      },
      h("span", { class: "label" }, h("b", {}, "#" + number(badge.rank)), badge.category === "overall" ? " overall" : " in " + badge.name),
      h("small", {}, "of " + compact(badge.of)),
      compared && change(badge))))),
    h("h3", {}, "Rank over time", h("span", {}, listName(chosen))),
    hours.length > 1 ? plot(hours, "version") : days.length < 2 && h("p", { class: "hint" }, "A line appears once there is a second version."),
    days.length > (hours.length > 1 ? 2 : 1) && plot(days, "day"),
    best && h("p", { id: "best", class: "hint" }, `Its best is #${number(best.rank)}, last held ${moment(best.as_of)}.`),
    history.incomplete && h("p", { class: "hint" }, "The store cannot be read, so this is only what the sidecar holds."),
    h("h3", {}, "Neighbours", h("span", {}, listName(chosen))),
    h("ol", { class: "neighbours" }, around.rows.map((row) =>
      h("li", { class: row.product === product && "chosen" },
        h("b", {}, number(row.rank)),
        h("a", { href: link({ product: row.product }), "data-key": "near " + row.product }, row.title || row.product)))),
  ];
}

// plot draws ranks against time, the best at the top. The scale is logarithmic,
// since ten places matter more at #12 than at #12,000. A version in which the
// product had no rank is a gap in the line.
function plot(points, unit) {
  const [width, height, right, top, bottom] = [320, 168, 12, 14, 26];
  const ranks = points.map(({ rank }) => rank).filter(Boolean);
  if (ranks.length === 0) return false;
  const best = Math.min(...ranks);
  const worst = Math.max(...ranks);
  const left = 18 + 6.5 * number(worst).length;
  const floor = height - bottom;
  const times = points.map(({ as_of }) => Date.parse(as_of));
  const span = times.at(-1) - times[0];
  const x = (i) => left + (width - left - right) * (span > 0 ? (times[i] - times[0]) / span : i / (points.length - 1));
  const y = (rank) => top + (floor - top - 8) * (best === worst ? 0.5 : Math.log(rank / best) / Math.log(worst / best));

  const runs = [[]];
  points.forEach(({ rank }, i) => (rank ? runs.at(-1).push([x(i), y(rank)]) : runs.push([])));
  const when = (i) => moment(times[i], span < 6 * 864e5 ? { weekday: "short", hour: "numeric", minute: "2-digit" } : { dateStyle: "medium" });
  const summary = `From #${number(ranks[0])} to #${number(ranks.at(-1))} over ${count(points.length, unit)}`;

  return h("figure", {},
    svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
      [...new Set([best, Math.round(Math.sqrt(best * worst)), worst])].flatMap((rank) => [
        svg("line", { x1: left, x2: width - right, y1: y(rank), y2: y(rank) }),
        svg("text", { x: left - 8, y: y(rank) + 3.5, "text-anchor": "end" }, "#" + number(rank)),
      ]),
      runs.filter((run) => run.length > 1).flatMap((run) => [
        svg("polygon", { points: [[run[0][0], floor], ...run, [run.at(-1)[0], floor]].join(" ") }),
        svg("polyline", { points: run.join(" ") }),
      ]),
      points.map(({ rank, as_of }, i) => rank &&
        svg("circle", { cx: x(i), cy: y(rank), r: i === points.length - 1 ? 4 : 2.25 }, svg("title", {}, `#${number(rank)}, ${moment(as_of)}`))),
      svg("text", { x: left, y: height - 8 }, when(0)),
      svg("text", { x: width - right, y: height - 8, "text-anchor": "end" }, when(points.length - 1))),
    h("figcaption", { class: "hint" }, summary));
}

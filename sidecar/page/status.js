// The header's clock, the notice and the footer.

import { age, count, h, moment } from "./elements.js";

const $ = (id) => document.getElementById(id);
const oldAfterSeconds = 2.5 * 3600; // as in the example alerts

// rulesInWords explains rules such as "measure=decay half-life=24h window=30d".
function rulesInWords(rules) {
  const { measure, window, "half-life": halfLife, "min-units": least } = Object.fromEntries(rules.split(" ").map((rule) => rule.split("=")));
  if (!measure || !window) return rules;
  const span = count(Number.parseInt(window, 10), "day");
  return (measure === "window" ? `Ranked by units sold in ${span}` : `Ranked by sales in ${span}; a sale's weight halves every ${count(Number.parseInt(halfLife, 10), "hour")}`)
    + (least ? `; a rank takes ${count(Number(least), "unit")}` : "");
}

// trouble returns a label and a sentence if new versions are not arriving as they should.
function trouble(status, unreachable) {
  if (unreachable) return ["Offline", unreachable];
  if (status.follower?.error) return ["Not updating", status.follower.error];
  if (status.follower?.pinned) return ["Pinned", "A rollback holds this version. Newer ones wait until it is released."];
  if (!status.ready) return ["Waiting", status.error];
  if (status.stale || (status.age_seconds > oldAfterSeconds && !status.notice)) return ["Stale", status.error || "No new ranking has arrived for hours."];
  return status.error ? ["Not updating", status.error] : [];
}

const setText = (id, text) => { if ($(id).textContent !== text) $(id).textContent = text; }; // or a selection in it would go

// draw shows the state of things. shown is the status of the version on screen, and news a
// sentence about a change of it.
export function draw({ status, shown, unreachable, paused, news, live, showNewest }) {
  const about = shown ?? status;
  if (about?.version) {
    setText("shop", about.name);
    const instant = live && status.live;
    setText("as-of", instant ? moment(status.live_as_of, { dateStyle: "medium", timeStyle: "medium" }) : moment(about.as_of));
    setText("age", age(instant ? status.live_lag_seconds : status.age_seconds + (Date.parse(status.as_of) - Date.parse(about.as_of)) / 1000));
    setText("version", about.version);
    setText("about", about.tag
      ? [count(about.products, "product"), about.hidden > 0 && `${count(about.hidden, "product")} hidden`, rulesInWords(about.rules), about.notice].filter(Boolean).join(" · ")
      : "");
  }
  const behind = Boolean(shown) && shown.version !== status.version;
  const [fault, cause] = trouble(status, unreachable);
  const label = fault ?? (paused ? "Paused" : behind ? "Held" : "Following");
  setText("live", label);
  $("live").className = label === "Following" ? "on" : "";

  const offer = behind && !unreachable;
  const text = [cause, news, live && status && !status.live && "There are no live ranks, so these are the hourly ones.", offer && "Another ranking has arrived. "].filter(Boolean).join(" ");
  if ($("notice").dataset.text === text) return; // or a screen reader would repeat it
  $("notice").dataset.text = text;
  $("notice").hidden = !text;
  $("notice").replaceChildren(text);
  if (offer) $("notice").append(h("button", { type: "button", click: showNewest }, "Show it"));
}

// The panel that says how good the model is, and whether to go on.

import { byId, count, make, percent } from "./common.js";

const ADVICE = {
  start: ["Too early to tell", "Each screen has a few random photographs. The estimate comes from those."],
  continue: ["Keep going", "More labels are likely to help."],
  check: ["Nearly there", "Few are left in doubt. A screen of Random check would narrow the estimate."],
  level: ["The curve has levelled off", "The last labels gained little. Stop here, or describe the classes that get confused."],
  stop: ["You can stop", "Few are in doubt, and the accuracy is high. Next, run zsl sort to put them into folders."],
  done: ["All done", "Every photograph has an answer. Next, run zsl sort to put them into folders."],
};

export function showProgress(status) {
  const now = status.curve.at(-1);
  byId("accuracy").textContent = now ? percent(now.accuracy) : "–";
  byId("interval").textContent = now
    ? `95% interval: ${Math.round(100 * now.low)}–${percent(now.high)}, from ${count(now.checks)} random photographs`
    : "No estimate yet";
  drawCurve(status.curve);
  byId("advice").className = status.advice;
  [byId("advice-title").textContent, byId("advice-text").textContent] = ADVICE[status.advice];
  for (const name of ["labelled", "doubtful", "open"]) byId(name).textContent = count(status[name]);
  byId("doubtful").classList.toggle("stale", !status.settled);

  byId("reading").hidden = status.read === status.total;
  byId("reading-text").textContent = `Reading: ${count(status.read)} of ${count(status.total)}`;
  Object.assign(byId("reading-bar"), { max: status.total, value: status.read });
  const [summary, list] = byId("unreadable").children;
  byId("unreadable").hidden = !status.unreadable;
  summary.textContent = `${count(status.unreadable)} could not be read`;
  list.replaceChildren(...status.first_unreadable.map((fault) => make("li", {}, fault)));
}

function drawCurve(curve) {
  const [left, right, top, bottom] = [38, 236, 6, 112];
  const most = Math.max(24, ...curve.map((point) => point.labels));
  const x = (labels) => left + ((right - left) * labels) / most;
  const y = (share) => bottom - (bottom - top) * share;
  const points = (key) => curve.map((point) => `${x(point.labels)},${y(point[key])}`);
  byId("curve").replaceChildren(
    ...[0, 0.5, 1].flatMap((share) => [
      make("line", { x1: left, x2: right, y1: y(share), y2: y(share) }),
      make("text", { x: left - 5, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    make("text", { x: left, y: 128 }, "0"),
    make("text", { x: right, y: 128, "text-anchor": "end" }, `${count(most)} labels`),
    make("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
    make("polyline", { points: points("accuracy").join(" ") }),
    ...curve.slice(-1).map((point) => make("circle", { cx: x(point.labels), cy: y(point.accuracy), r: 3.5 })),
  );
}

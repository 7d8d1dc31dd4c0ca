import { clock, draw, make, number } from "./parts.js";

const SIZE = 1000; // of the drawing, which is stretched to its box
const TONES = 5;

export const tone = (index) => `tone-${index % TONES}`;

/**
 * Lines over time with their error bands. Each series is `{name, points}`, and a point is
 * `{time, value, lower, upper, open}`. A line breaks where points are more than `gap` apart.
 */
export function lineChart(series, { gap = Infinity, format = number } = {}) {
  const points = series.flatMap((each) => each.points);
  const times = [...new Set(points.map((point) => point.time))].sort((a, b) => a - b);
  const [first, last] = [times[0], times.at(-1)];
  const bottom = 0 - rounded(-Math.min(0, ...points.map((point) => point.lower ?? point.value)));
  const most = rounded(Math.max(0, ...points.map((point) => point.upper ?? point.value)));
  const top = most > bottom ? most : 1;
  const x = (time) => (last > first ? (SIZE * (time - first)) / (last - first) : SIZE / 2);
  const y = (value) => SIZE * ((top - value) / (top - bottom));

  const grid = [0, SIZE / 2, SIZE].map((height) => `M0 ${height}H${SIZE}`).join("");
  const width = SIZE / times.length;
  const plot = draw(
    "svg",
    { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img", "aria-label": "Chart over time" },
    draw("path", { class: "grid", d: grid }),
    ...series.map((each, index) =>
      draw("g", { class: tone(index) }, ...runs(each.points, gap).flatMap((run) => shapes(run, x, y))),
    ),
    ...times.map((time) =>
      draw("rect", { x: x(time) - width / 2, width, height: SIZE }, draw("title", {}, hint(series, time, format))),
    ),
  );
  const axis = (side, labels) => make("div", { class: `axis ${side}` }, ...labels.map((text) => make("span", {}, text)));
  return make(
    "div",
    { class: "chart" },
    axis("y", [top, (top + bottom) / 2, bottom].map(format)),
    make("div", { class: "plot" }, plot),
    axis("x", [clock(first), `${clock(last)} UTC`]),
  );
}

/** Items as bars: solid up to the lower bound, and pale from there to the upper one. */
export function barChart(items) {
  const longest = Math.max(...items.flatMap(({ lower, upper }) => [lower, upper].map(Math.abs))) || 1;
  const bar = (kind, value) => {
    const element = make("i", { class: kind });
    element.style.width = `${(100 * Math.abs(value)) / longest}%`;
    return element;
  };
  const cells = items.flatMap(({ item, value, lower, upper }) => [
    make("span", { class: "name", title: item }, item),
    make("span", { class: "track" }, bar("doubt", upper), bar("sure", lower)),
    make("span", { class: "amount" }, lower === upper ? number(value) : `${number(lower)} to ${number(upper)}`),
  ]);
  return make("div", { class: `bars ${tone(0)}` }, ...cells);
}

function rounded(size) {
  if (size <= 0) return 0;
  const unit = 10 ** Math.floor(Math.log10(size));
  return unit * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= size * (1 - 1e-9));
}

function runs(points, gap) {
  const all = [];
  points.forEach((point, index) => {
    if (!index || point.time - points[index - 1].time > gap) all.push([]);
    all.at(-1).push(point);
  });
  return all;
}

function shapes(run, x, y) {
  const at = (point, key = "value") => `${x(point.time)} ${y(point[key] ?? point.value)}`;
  const path = (kind, places) => draw("path", { class: kind, d: places.length ? `M${places.join("L")}` : "" });
  const closed = run.filter((point) => !point.open);
  const open = [...closed.slice(-1), ...run.filter((point) => point.open)];
  const dot = at(closed.at(-1) ?? run.at(-1));
  return [
    path("band", [...run.map((point) => at(point, "upper")), ...run.map((point) => at(point, "lower")).reverse()]),
    path("line", closed.map((point) => at(point))),
    path("line open", open.map((point) => at(point))),
    path("dot", [dot, dot]),
  ];
}

function hint(series, time, format) {
  const lines = series.flatMap(({ name, points }) =>
    points
      .filter((point) => point.time === time)
      .map(({ value, lower, upper, open }) => {
        const bounds = lower === upper ? "" : ` (${format(lower)} to ${format(upper)})`;
        return `${name}: ${format(value)}${bounds}${open ? " so far" : ""}`;
      }),
  );
  return [clock(time), ...lines].join("\n");
}

// What a measure's card shows, going by the shape of its reports.
import { barChart, lineChart, tone } from "./charts.js";
import { clock, empty, faint, figure, figures, make, number } from "./parts.js";

const MOST_ITEMS = 10;
const MOST_LINES = 5;
const LONGEST_REPORT = 4000;

/** Show one measure of one group's results, which are in order of time. */
export function showMeasure(name, op, results, gap) {
  const having = results.filter((result) => Object.hasOwn(result.measures, name));
  if (!having.length) return [empty("No window has this measure yet.")];
  const newest = having.findLast((result) => result.final) ?? having.at(-1);
  const report = newest.measures[name];
  const when = `window from ${clock(newest.start)}${newest.final ? "" : " so far"}`;
  const remark = faint(when + (report.partial ? ", partial" : "") + (report.truncated ? ", cut short" : ""));

  if (op === "top_k" && report.items?.length) return [barChart(report.items.slice(0, MOST_ITEMS)), remark];
  const series = seriesOf(name, having);
  if (series.length) {
    const heads = series.map(({ name: line, points }, index) => {
      const { value, lower, upper } = points.find(({ time }) => time === Date.parse(newest.start)) ?? {};
      const bounds = lower === upper ? when : `${number(lower)} to ${number(upper)}`;
      return line === name ? figure(number(value), bounds) : figure(number(value), line, tone(index));
    });
    return [figures(...heads), lineChart(series, { gap })];
  }
  if (op === "frequency") return [empty("No item is listed in watch.")];
  if ("value" in report || "quantiles" in report || report.items?.length === 0) {
    if (op !== "custom") return [empty("No record had a value for this.")];
  }
  return [make("pre", {}, JSON.stringify(report, null, 1).slice(0, LONGEST_REPORT)), remark];
}

function seriesOf(name, results) {
  const lines = new Map();
  for (const result of results) {
    for (const [line, { value, lower, upper }] of readings(name, result.measures[name])) {
      if (!Number.isFinite(value)) continue;
      if (!lines.has(line)) lines.set(line, []);
      const bounds = Number.isFinite(lower) && Number.isFinite(upper) && { lower, upper };
      lines.get(line).push({ time: Date.parse(result.start), open: !result.final, value, ...bounds });
    }
  }
  return [...lines].slice(0, MOST_LINES).map(([line, points]) => ({ name: line, points }));
}

function readings(name, report) {
  if (Array.isArray(report.items)) return report.items.filter(Boolean).map((each) => [String(each.item), each]);
  if (!report.quantiles) return [[name, report]];
  const error = report.relative_error ?? 0;
  return Object.entries(report.quantiles)
    .sort(([one], [other]) => one - other)
    .map(([q, value]) => {
      const [lower, upper] = [value / (1 + error), value / (1 - error)].sort((a, b) => a - b);
      return [`p${Number((100 * q).toFixed(4))}`, { value, lower, upper }];
    });
}

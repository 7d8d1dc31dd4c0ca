import { ask } from "./api.js";
import { showMeasure } from "./measures.js";
import { card, clock, empty, faint, figure, figures, make, number, onSubmit, section, sentence } from "./parts.js";

const WINDOWS = 60;

/** An aggregate's measures over time, for the group that is picked. */
export function aggregateSection(operator) {
  const { name, topic, window, group_by: fields } = operator;
  const measures = Object.entries(operator.measures).map(([key, { op, field }]) => ({
    key,
    op,
    ...card(key, field ? `${op} of ${field}` : op),
  }));
  const picker = make("select", { "aria-label": "Group" });
  const search = make("input", { type: "search", placeholder: "Find a group", "aria-label": "Find a group" });
  const shown = { group: null, from: null };
  const lookups = measures.filter(({ op }) => op === "frequency").map(({ key }) => lookupCard(operator, key, shown));
  const grouped = fields.length ? `, by ${fields.join(" and ")}` : "";
  const { element, note } = section(name, `${topic} in ${window} windows${grouped}`, [...measures, ...lookups], search, picker);
  search.hidden = picker.hidden = true;
  let listed = "";
  let turn = 0;

  function offer(groups) {
    const paths = JSON.stringify(groups.map(({ path }) => path));
    // Rebuilding the list would close it under the user's hand.
    if (paths === listed || document.activeElement === picker) return;
    listed = paths;
    const before = picker.selectedIndex < 0 ? null : picker.value;
    picker.replaceChildren(...groups.map(({ path, group }) => make("option", { value: path }, label(group))));
    if (groups.some(({ path }) => path === before)) picker.value = before;
    picker.hidden = !fields.length || !groups.length;
    search.hidden &&= groups.length < 20;
  }

  async function refresh() {
    const mine = ++turn;
    const { groups, cut } = await ask(`${name}/groups`, { contains: search.value || null });
    if (mine !== turn) return;
    offer(groups);
    if (picker.selectedIndex < 0) {
      const why = search.value ? "No group matches." : `No results yet. They come once ${topic} has records.`;
      for (const each of measures) each.show(empty(why));
      return note(cut);
    }
    const group = picker.value;
    const answer = await ask(`${name}/windows`, { group, last: WINDOWS });
    if (mine !== turn) return;
    // One record with a stray time would otherwise stretch the axis into the future.
    const begun = answer.results.filter((result) => result.final || Date.parse(result.start) <= Date.now());
    const results = begun.length ? begun : answer.results;
    Object.assign(shown, { group, from: results[0]?.start });
    for (const each of measures) each.show(...showMeasure(each.key, each.op, results, operator.step_ms));
    note(answer.cut);
  }

  const refreshNow = () => refresh().catch((error) => note([error.message]));
  picker.addEventListener("change", refreshNow);
  search.addEventListener("input", refreshNow);
  return { element, refresh };
}

function label(group) {
  return Object.values(group).map((value) => value ?? "(none)").join(" · ").slice(0, 200);
}

function lookupCard(operator, measure, shown) {
  const { field } = operator.measures[measure];
  const input = make("input", { required: "", placeholder: `Any ${field}`, "aria-label": `Any ${field}` });
  const form = make("form", {}, input, make("button", {}, "Count"));
  const lookup = card("Look up an item", `in ${measure}`, form);
  form.hidden = !operator.sketches;
  const remedy = "Set sketches = true on this aggregate to count any item.";
  lookup.show(empty(operator.sketches ? "Counts it over all the windows shown." : remedy));
  onSubmit(form, lookup, async () => {
    const found = await ask(`${operator.name}/frequency`, { measure, item: input.value, ...shown });
    const bounds = found.lower === found.upper ? "exactly" : `${number(found.lower)} to ${number(found.upper)}`;
    const span = `${found.item} in ${found.merged} windows, from ${clock(found.start)} to ${clock(found.end)} UTC`;
    return [figures(figure(number(found.value), bounds)), faint(span), ...found.cut.map(sentence).map(faint)];
  });
  return lookup;
}

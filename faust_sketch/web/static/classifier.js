import { ask } from "./api.js";
import { barChart, lineChart } from "./charts.js";
import { card, empty, faint, figure, figures, make, number, onSubmit, percent, section } from "./parts.js";

const MOST_CLASSES = 10;
const DRIFTING = 8; // standard errors, as in the alert rule

/** A classifier's spam rate and quality, and a box to try a message. */
export function classifierSection(operator) {
  const { name, topic, labels } = operator;
  const hasClasses = operator.classes.length > 0;
  const rate = hasClasses ? card("Classes", "given to recent messages") : card("Spam rate", "share of messages flagged");
  const quality = card("Model quality", "on recent labels, scored before learning");
  const { element } = section(name, `${topic}, learning from ${labels}`, [rate, quality, trialCard(operator)]);

  async function refresh() {
    const [verdicts, model] = await Promise.all([ask(`${name}/verdicts`), ask(`${name}/model`)]);
    const showVerdicts = hasClasses ? showClasses : showRate;
    rate.show(...(verdicts.scored ? showVerdicts(verdicts) : [empty(`No message in ${topic} has been scored yet.`)]));
    quality.show(...(model.version ? showQuality(model, hasClasses) : [empty(`No labels yet. Send some to ${labels}.`)]));
  }
  return { element, refresh };
}

function showRate({ scored, flagged, over_time: runs, cut }) {
  const points = runs.map((run) => ({ time: Date.parse(run.time), value: run.flagged / run.scored }));
  return [
    figures(figure(percent(flagged / scored), `of ${cut.length ? "the last " : ""}${number(scored)} messages`)),
    lineChart([{ name: "flagged", points }], { format: percent }),
  ];
}

function showClasses({ classes }) {
  const items = Object.entries(classes).map(([item, value]) => ({ item, value, lower: value, upper: value }));
  return [barChart(items.sort((one, other) => other.value - one.value).slice(0, MOST_CLASSES))];
}

function showQuality(model, hasClasses) {
  const ofSpam = [
    figure(model.auc?.toFixed(4) ?? "–", "AUC"),
    figure(percent(model.recall), "spam caught"),
    figure(percent(model.precision), "precision"),
    figure(percent(model.false_positive_rate), "false positives"),
  ];
  const tiles = make(
    "div",
    { class: "tiles" },
    ...(hasClasses ? [figure(percent(model.accuracy), "accuracy")] : ofSpam),
    figure(number(model.log_loss), "log loss"),
    figure(model.drift?.toFixed(1) ?? "–", "drift", model.drift > DRIFTING ? "error" : ""),
  );
  const rule = hasClasses ? "" : `; flags scores above ${number(model.threshold)}`;
  return [tiles, faint(`${number(model.version)} labels learnt${model.ready ? rule : "; not ready yet"}`)];
}

function trialCard({ name, user, text, inputs }) {
  // With several inputs, or one that is not text, only JSON can say which is which.
  const isPlain = inputs.length === 1 && text.length === 1;
  const example = JSON.stringify(Object.fromEntries(inputs.slice(0, 4).map((field) => [field, "…"])));
  const placeholder = isPlain ? "Type or paste a message" : `${text.length ? "Text, or " : ""}JSON such as ${example}`;
  const box = make("textarea", { rows: 2, required: "", placeholder, "aria-label": "Message" });
  const who = make("input", { placeholder: `${user} (optional)`, "aria-label": "User" });
  who.hidden = !user;
  const form = make("form", {}, box, who, make("button", {}, "Score"));
  const trial = card("Try a message", "nothing is stored or learnt", form);
  trial.show(empty("See its score, and the words behind it."));

  onSubmit(form, trial, async () => {
    const isJson = !text.length || (!isPlain && box.value.trimStart().startsWith("{"));
    const message = isJson ? JSON.parse(box.value) : withField({}, text.at(-1), box.value);
    if (who.value) withField(message, user, who.value);
    const { score, label, ready, explanation } = await ask(`${name}/try`, {}, message);
    const [word, kind] = typeof label === "string" ? [label, ""] : label ? ["Spam", "spam"] : ["Not spam", "wanted"];
    const verdict = figure(word, `score ${score.toFixed(3)}`, kind);
    return [
      figures(verdict, ...(ready ? [] : [faint("the model has too few labels to be ready")])),
      ...showWords("Everyone", explanation.global),
      ...showWords("This user", explanation.personal),
    ];
  });
  return trial;
}

/** Set a field, where dots lead into nested objects. */
function withField(message, field, value) {
  const path = field.split(".");
  const last = path.pop();
  path.reduce((object, key) => (object[key] ??= {}), message)[last] = value;
  return message;
}

function showWords(owner, reasons) {
  const telling = reasons.filter(({ weight }) => Math.abs(weight) >= 0.005);
  const words = telling.map(({ field, text, weight }) =>
    make(
      "span",
      { class: `word ${weight > 0 ? "spam" : "wanted"}`, title: `Log odds added by this in ${field}` },
      make("bdi", {}, text),
      ` ${weight > 0 ? "+" : "−"}${Math.abs(weight).toFixed(2)}`,
    ),
  );
  return words.length ? [make("div", { class: "words" }, faint(owner), ...words)] : [];
}

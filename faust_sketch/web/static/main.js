import { aggregateSection } from "./aggregate.js";
import { ask } from "./api.js";
import { classifierSection } from "./classifier.js";
import { healthSection } from "./health.js";
import { sentence } from "./parts.js";

const PAUSE_MS = 2000;
const SECTIONS = { aggregate: aggregateSection, classifier: classifierSection };

const status = document.querySelector("#status");
let described = "";
let sections = [];

function build(pipeline) {
  document.title = `${pipeline.name} · faust-sketch`;
  document.querySelector("#pipeline").replaceChildren(pipeline.name);
  const own = pipeline.operators.flatMap((operator) => SECTIONS[operator.kind]?.(operator) ?? []);
  sections = [...own, healthSection(pipeline)];
  document.querySelector("main").replaceChildren(...sections.map((each) => each.element));
}

async function refresh() {
  // Asked each time, since the worker may have been restarted with another pipeline.
  const pipeline = await ask("pipeline");
  if (JSON.stringify(pipeline) !== described) build(pipeline);
  described = JSON.stringify(pipeline);
  const outcomes = await Promise.allSettled(sections.map((each) => each.refresh()));
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (failure) throw failure.reason;
}

function report(text, isLive) {
  if (status.textContent !== text) status.replaceChildren(text);
  status.classList.toggle("live", isLive);
}

for (;;) {
  // A tab that nobody looks at lets the worker stop reading for it.
  if (!document.hidden) {
    await refresh().then(
      () => report("Live", true),
      (error) => report(`${sentence(error.message)} Trying again.`, false),
    );
  }
  await new Promise((resume) => setTimeout(resume, PAUSE_MS));
}

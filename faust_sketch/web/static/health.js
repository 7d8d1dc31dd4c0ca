import { ask } from "./api.js";
import { card, clock, empty, faint, figure, figures, number, section, table } from "./parts.js";

const LETTERS = 4;

/** Lag and dead letters, for every operator. */
export function healthSection({ name, operators }) {
  const lag = card("Lag", "records in no checkpoint yet");
  const rejects = card("Rejects", `in ${name}.dead-letters`);
  rejects.element.classList.add("wide");
  const { element } = section("Health", operators.map((each) => each.name).join(", "), [lag, rejects]);

  async function refresh() {
    const [{ topics }, letters] = await Promise.all([ask("lag"), ask("rejects", { last: LETTERS })]);
    lag.show(...showLag(topics));
    rejects.show(...(letters.latest.length ? showLetters(letters) : [empty("No record was rejected or late.")]));
  }
  return { element, refresh };
}

function showLag(topics) {
  const known = topics.filter((each) => each.lag !== null);
  const total = known.length ? known.reduce((sum, each) => sum + each.lag, 0) : null;
  const rows = topics.map(({ topic, partitions, lag }) => [topic, number(partitions.length), number(lag)]);
  return [figures(figure(number(total), "records")), table(["Topic", "Partitions", "Lag"], rows)];
}

function showLetters({ counts, latest, cut }) {
  const heads = counts.map(({ operator, outcome, count }) => figure(number(count), `${outcome} in ${operator}`));
  const rows = latest.map((letter) => [
    clock(letter.time),
    letter.operator,
    `${letter.topic}[${letter.partition}] @ ${letter.offset}`,
    letter.reason,
  ]);
  return [figures(...heads, ...cut.map(faint)), table(["Time (UTC)", "Operator", "Record", "Reason"], rows)];
}

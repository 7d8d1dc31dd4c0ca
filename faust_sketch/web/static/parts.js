// Building blocks. Text reaches the page only through `append`, which never reads it as markup.

export function make(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function draw(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const faint = (text) => make("span", { class: "faint" }, text);
export const empty = (text) => make("p", { class: "empty" }, text);
export const figures = (...all) => make("div", { class: "figures" }, ...all);

export function figure(value, caption, kind = "") {
  return make("span", { class: `figure ${kind}` }, make("b", {}, value), faint(caption));
}

/** A titled box. `show` replaces its body, and `fixed` parts such as a form stay above that. */
export function card(title, caption, ...fixed) {
  const body = make("div", { class: "body" }, empty("Loading"));
  const heading = make("h3", {}, title, faint(caption));
  const element = make("article", { class: "card", "aria-label": title }, heading, ...fixed, body);
  // A chart that is pointed at holds still, or its tooltip would vanish.
  const show = (...parts) => body.querySelector("svg:hover") || body.replaceChildren(...parts);
  return { element, show };
}

/** A row of cards. `note` shows the limits that cut its answers. */
export function section(title, caption, cards, ...controls) {
  const notice = make("p", { class: "notice" });
  const element = make(
    "section",
    { "aria-label": title },
    make("div", { class: "heading" }, make("h2", {}, title), faint(caption), ...controls),
    notice,
    make("div", { class: "cards" }, ...cards.map((each) => each.element)),
  );
  return { element, note: (lines) => notice.replaceChildren(lines.map(sentence).join(" ")) };
}

export function table(headings, rows) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const all = [row("th", headings), ...rows.map((cells) => row("td", cells))];
  return make("div", { class: "scroll" }, make("table", {}, ...all));
}

/** On submit, show what `work` gives in the card, or why it failed. */
export function onSubmit(form, target, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      target.show(...(await work()));
    } catch (error) {
      target.show(make("p", { class: "error" }, sentence(error.message)));
    }
  });
}

export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

export function number(value) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size && size < 1e-4) ? "scientific" : size >= 1e6 ? "compact" : "standard";
  const whole = notation === "standard" && size >= 100;
  const digits = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", { notation, ...digits });
}

export function percent(share) {
  return Number.isFinite(share) ? `${Number((100 * share).toFixed(1))}%` : "–";
}

/** A time in UTC, with its date unless that is today's. */
export function clock(time) {
  const [date, rest] = new Date(time).toISOString().split("T");
  const isToday = new Date().toISOString().startsWith(date);
  return `${isToday ? "" : `${date} `}${rest.slice(0, 8)}`;
}

// The trace explorer. Text from models and data enters the page only as text nodes, through `make`.
"use strict";

const PAGE = 50;
const CANDIDATES = { current: "this state", dag: "its DAG", contracted: "the next state" };
// Each takes the model's score and that of the row it is set against. A score is null where every try failed.
const OUTCOMES = {
  All: () => true,
  Fixed: (score, before) => score !== null && before !== null && score > before,
  Broken: (score, before) => score !== null && before !== null && score < before,
  Right: (score) => score === 1,
  "Not right": (score) => score !== null && score < 1,
};

const element = (id) => document.getElementById(id);
let task, index, matches, page, chosen;

function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat().filter(Boolean));
  return made;
}

async function unpack(id) {
  const text = atob(element(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The list and its filters

function setOptions(id, options, value = element(id).value) {
  element(id).replaceChildren(...options.map(([key, text]) => new Option(text, key, false, `${key}` === `${value}`)));
}

function setFilter(id, values) {
  const distinct = [...new Set(values)].filter((value) => value !== null);
  distinct.sort((a, b) => `${a}`.localeCompare(`${b}`, "en", { numeric: true }));
  setOptions(id, [["", "Any"], ...distinct.map((value) => [value, `${value}`.replaceAll("_", " ")])]);
  element(id).parentElement.hidden = !distinct.length;
}

async function openTask() {
  const wanted = element("task").value;
  const unpacked = await unpack(`index-${wanted}`);
  if (wanted !== element("task").value) return;
  [task, index, chosen] = [wanted, unpacked, undefined];
  index.texts = index.problems.map(([id, question]) => `${id} ${question}`.toLowerCase());
  const rows = index.rows.map((row, place) => [place, row.name]);
  setOptions("row", rows, Math.min(1, rows.length - 1));
  setOptions("against", [...rows, ["", "Nothing"]], rows.length > 1 ? 0 : "");
  setFilter("depth", index.problems.map(([, , depth]) => depth));
  filter();
}

function sides() {
  return [...new Set([element("row").value, element("against").value])].filter(Boolean).map(Number);
}

function scores(problem, places) {
  return [0, 1].map((side) => index.rows[places[side]]?.scores[problem] ?? null);
}

function filter() {
  const places = sides();
  const { stops } = index.rows[places[0]];
  setFilter("stop", stops.flat());
  const [depth, stop] = [element("depth").value, element("stop").value];
  const words = element("search").value.toLowerCase().split(/\s+/);
  const found = [...index.problems.keys()].filter(
    (problem) =>
      (!depth || `${index.problems[problem][2]}` === depth) &&
      (!stop || stops[problem].includes(stop)) &&
      words.every((word) => index.texts[problem].includes(word)),
  );
  const byOutcome = new Map(
    Object.entries(OUTCOMES).map(([name, holds]) => [name, found.filter((at) => holds(...scores(at, places)))]),
  );
  setOptions("outcome", [...byOutcome].map(([name, kept]) => [name, `${name} (${kept.length.toLocaleString("en")})`]));
  matches = byOutcome.get(element("outcome").value);
  choose(Math.max(matches.indexOf(chosen), 0));
}

function badge(score) {
  if (score === null) return make("span", "badge", "no score");
  const grade = score === 1 ? "right" : score === 0 ? "wrong" : "partly";
  return make("span", `badge ${grade}`, grade === "partly" ? score.toFixed(2) : grade);
}

// Open the match at `place`, and list its page.
function choose(place, focus = false) {
  [page, chosen] = [Math.floor(place / PAGE), matches[place]];
  const [start, places, scrolled] = [page * PAGE, sides(), element("problems").scrollTop];
  const buttons = matches.slice(start, start + PAGE).map((problem, offset) => {
    const [id, question] = index.problems[problem];
    const [score, before] = scores(problem, places);
    const heading = make("span", "heading", make("b", "", id), places.length > 1 && [badge(before), "→"], badge(score));
    const button = make("button", "", heading, make("span", "excerpt quiet", question));
    button.ariaCurrent = problem === chosen;
    button.onclick = () => choose(start + offset, true);
    return button;
  });
  element("problems").replaceChildren(...buttons);
  element("problems").scrollTop = place === start ? 0 : scrolled;
  if (focus) buttons[place - start].focus();
  const [first, last, total] = [start + 1, start + buttons.length, matches.length].map((n) => n.toLocaleString("en"));
  element("count").textContent = matches.length ? `${first}–${last} of ${total}` : "No problem matches";
  element("earlier").disabled = !page;
  element("later").disabled = start + PAGE >= matches.length;
  showProblem();
}

// One problem, and each side's chains

let showing = 0;

async function showProblem() {
  const turn = ++showing;
  if (chosen === undefined) return element("detail").replaceChildren();
  const block = await unpack(`block-${task}-${Math.floor(chosen / index.block)}`);
  if (turn !== showing) return;
  const [problem, tries] = block[chosen % index.block];
  const [id, , depth] = index.problems[chosen];
  const passages = problem.passages.map(([number, text]) => make("p", "text", make("b", "", `[${number}] `), text));
  resized.disconnect();
  element("detail").replaceChildren(
    make(
      "div",
      "",
      make("h3", "", id, depth !== null && make("span", "quiet", ` depth ${depth}`)),
      make("p", "text", problem.question),
      problem.spec && make("pre", "", problem.spec),
      passages.length && fold(`Passages (${passages.length})`, make("div", "passages", passages), passages.length < 4),
      make("p", "text", make("b", "", "Gold: "), problem.gold.join(" | ") || "its tests"),
      make("div", "sides", sides().map((place) => side(place, problem, tries.filter(({ row }) => row === place)))),
    ),
  );
}

function fold(title, content, open) {
  return Object.assign(make("details", "", make("summary", "quiet", title), content), { open });
}

function side(place, problem, tries) {
  const heading = make("div", "heading", make("h4", "", index.rows[place].name), badge(index.rows[place].scores[chosen]));
  const chains = tries
    .sort((a, b) => a.repeat - b.repeat)
    .map((one, number) =>
      tries.length > 1 ? fold([`Try ${one.repeat + 1} `, badge(one.score)], chain(problem, one), !number) : chain(problem, one),
    );
  return make("article", "", heading, chains.length ? chains : make("p", "fault", "Every try ended in an error."));
}

function chain(problem, { steps, calls, answer, stop }) {
  const states = steps.flatMap((step, number) => [
    !number && state(0, problem.question, problem.question),
    transition(step),
    step.next && state(number + 1, step.next.map(([same, , added]) => same + added).join(""), step.next.flatMap(marked)),
  ]);
  const replies = calls.flatMap(([role, text, read, written, finished]) => [
    make("span", "label", `${role}: ${read} tokens in, ${written} out${finished ? "" : ", cut off"}`),
    make("pre", "", text),
  ]);
  const stopped = stop !== "answered" && make("span", "quiet", ` stopped: ${stop.replaceAll("_", " ")}`);
  return make(
    "div",
    "chain",
    states,
    make("p", "answer text", `Answer: ${answer ?? "none"}`, stopped),
    fold(`Replies (${calls.length})`, make("div", "", replies), !steps.length || answer === null),
  );
}

function marked([same, , added]) {
  const text = added.trimStart();
  return [same + added.slice(0, added.length - text.length), text && make("ins", "", text)];
}

function state(number, question, content) {
  const words = question.match(/\S+/g)?.length ?? 0;
  return make("div", "state text", make("span", "label", `State ${number}, ${words} words`), content);
}

function transition({ dag, next = [], drop, verdict, detail }) {
  const edits = next
    .map(([, removed, added]) => [removed.trim(), added.trim()])
    .filter(([removed, added]) => removed || added)
    .map(([removed, added]) =>
      make("p", "", removed && make("del", "", removed), removed && added && " → ", added && make("ins", "", added)),
    );
  // A rewrite may differ in many small places, and the next state shows them all the same.
  const changed = edits.length > 3 ? fold(`${edits.length} changes`, make("div", "", edits), false) : edits;
  const step = make(
    "div",
    "step",
    dag && graph(dag),
    changed,
    drop && make("p", "dropped", `Drops passage${drop.length > 1 ? "s" : ""} ${drop.join(", ")}`),
    verdict && judged(verdict),
    detail && make("p", "fault", detail),
  );
  return step.hasChildNodes() && step;
}

function judged(verdict) {
  const candidates = Object.entries(CANDIDATES).map(([name, from]) =>
    make("span", `candidate${name === verdict.picked ? " picked" : ""}`, make("span", "label", from), verdict[name] ?? "none"),
  );
  const said = make("span", "label", `Verdict: the answer from ${CANDIDATES[verdict.picked]}`);
  return make("div", "", said, make("div", "verdict", candidates));
}

// A DAG: the browser lays out the nodes, each a level below all that it needs, and the edges follow them.

const drawers = new WeakMap();
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => drawers.get(target)()));
const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);

function graph(dag) {
  const [depths, levels, edges] = [[], [], svg("svg")];
  const nodes = dag.map(([question, answer, needs], at) => {
    const name = `Q${at + 1}${needs.length ? `, needs ${needs.map((need) => `Q${need}`).join(", ")}` : ""}`;
    const node = make("div", needs.length ? "node dependent" : "node", make("span", "label", name), question);
    if (answer) node.append(make("b", "", answer));
    depths[at] = Math.max(-1, ...needs.map((need) => depths[need - 1])) + 1;
    (levels[depths[at]] ??= make("div", "level")).append(node);
    return node;
  });
  const box = make("div", "dag", edges, levels);
  drawers.set(box, () =>
    edges.replaceChildren(...dag.flatMap(([, , needs], at) => needs.map((need) => edge(nodes[need - 1], nodes[at])))),
  );
  resized.observe(box);
  return box;
}

function edge(from, to) {
  const [x1, y1] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop + from.offsetHeight];
  const x2 = Math.min(Math.max(x1, to.offsetLeft + 12), to.offsetLeft + to.offsetWidth - 12);
  const y2 = to.offsetTop;
  const path = svg("path");
  path.setAttribute("d", `M${x1},${y1} C${x1},${y1 + 14} ${x2},${y2 - 18} ${x2},${y2} m-4,-6 l4,6 l4,-6`);
  return path;
}

element("task").onchange = openTask;
for (const id of ["row", "against", "outcome", "depth", "stop"]) element(id).onchange = filter;
element("search").oninput = filter;
element("earlier").onclick = () => choose((page - 1) * PAGE);
element("later").onclick = () => choose((page + 1) * PAGE);
element("problems").onkeydown = (event) => {
  const place = matches.indexOf(chosen) + { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (place in matches) {
    event.preventDefault();
    choose(place, true);
  }
};
openTask();

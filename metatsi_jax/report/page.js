// The sensor picker and its chart. Times are the table's own clock, held as if it were UTC.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [WIDTH, HEIGHT, LEFT, TOP] = ["width", "height", "x", "y"].map((key) => +byId("plot").getAttribute(key));
const [MINUTE, HOUR, DAY] = [6e4, 36e5, 864e5];
const TIME_STEPS = [1e3, 1e4, MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
const FEWEST_AROUND_A_GAP = 48;

async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

const times = await unpack(data.times, Float64Array);
let series; // { read, filled, lower, upper }, with NaN where there is none
let [first, last] = [0, times.length - 1];
let gapEnd = -1;

const has = (value) => Number.isFinite(value);
const stamp = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });
const x = (point) => ((times[point] - times[first]) / (times[last] - times[first] || 1)) * WIDTH;

function mark(tag, attributes, text = "") {
  const node = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  byId("axes").append(node);
}

function drawAxes(low, high, y) {
  byId("axes").replaceChildren();
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const rise = power * [1, 2, 5, 10].find((multiple) => (high - low) / (power * multiple) <= 6);
  for (let tick = Math.ceil(low / rise); tick * rise <= high; tick++) {
    const level = TOP + y(tick * rise);
    mark("line", { x1: LEFT, x2: LEFT + WIDTH, y1: level, y2: level });
    mark("text", { x: LEFT - 6, y: level + 4, "text-anchor": "end" }, figure(tick * rise + 0));
  }
  const span = times[last] - times[first] || 1;
  const step = TIME_STEPS.find((each) => span / each <= 8) ?? Math.ceil(span / (8 * 28 * DAY)) * 28 * DAY;
  for (let time = Math.ceil(times[first] / step) * step; time <= times[last]; time += step) {
    const place = LEFT + ((time - times[first]) / span) * WIDTH;
    const anchor = place > LEFT + WIDTH - 50 ? "end" : "middle";
    mark("line", { x1: place, x2: place, y1: TOP, y2: TOP + HEIGHT + 4 });
    mark("text", { x: place, y: TOP + HEIGHT + 20, "text-anchor": anchor }, stamp(time).slice(0, step < DAY ? 19 : 10));
  }
}

// The stretches of neighbouring points in view that pass the test.
function runs(test) {
  const found = [];
  for (let point = first; point <= last; point++) {
    if (!test(point)) continue;
    if (point === first || !test(point - 1)) found.push([]);
    found.at(-1).push(point);
  }
  return found;
}

function draw() {
  const { read, filled, lower, upper } = series;
  const shown = [read, lower, upper].flatMap((layer) => [...layer.subarray(first, last + 1)]).filter(has);
  const least = shown.length ? shown.reduce((a, b) => Math.min(a, b)) : 0;
  const most = shown.reduce((a, b) => Math.max(a, b), least);
  const margin = (most - least || Math.abs(most) || 1) * 0.04;
  const [low, high] = [least - margin, most + margin];
  const y = (value) => ((high - value) / (high - low)) * HEIGHT;
  const through = (run, valueAt) => run.map((point) => `${x(point).toFixed(1)},${y(valueAt(point)).toFixed(1)}`);
  // A fill's line and band reach to the readings on either side. "h0" shows a lone point.
  const gaps = runs((point) => has(filled[point])).map((run) =>
    [run[0] - 1, ...run, run.at(-1) + 1].filter((point) => has(filled[point]) || has(read[point])),
  );
  const orRead = (layer) => (point) => (has(layer[point]) ? layer[point] : read[point]);
  const outline = (run) => [...through(run, orRead(upper)), ...through(run, orRead(lower)).reverse()];
  const paths = {
    readings: runs((point) => has(read[point])).map((run) => `M${through(run, orRead(read))}h0`),
    fills: gaps.map((run) => `M${through(run, orRead(filled))}h0`),
    band: gaps.map((run) => `M${outline(run)}Z`),
  };
  for (const [id, parts] of Object.entries(paths)) byId(id).setAttribute("d", parts.join(""));
  drawAxes(low, high, y);
}

function zoom(from, to) {
  [first, last] = [Math.max(from, 0), Math.min(to, times.length - 1)];
  draw();
}

async function show() {
  const place = byId("sensor").value;
  if (place === "") return;
  const values = await unpack(data.sensors[place].series, Float32Array);
  if (place !== byId("sensor").value) return;
  const [read, filled, lower, upper] = [0, 1, 2, 3].map((layer) =>
    values.subarray(layer * times.length, (layer + 1) * times.length),
  );
  series = { read, filled, lower, upper };
  gapEnd = -1;
  byId("next").disabled = !filled.some(has);
  byId("chart").dataset.sensor = data.sensors[place].name;
  draw();
}

// Lists the sensors that match the search, those with most fills first.
function list(chosen) {
  const wanted = byId("search").value.toLowerCase();
  const options = data.sensors
    .map((sensor, place) => ({ ...sensor, place }))
    .filter(({ name }) => name.toLowerCase().includes(wanted))
    .sort((a, b) => b.share - a.share)
    .map(({ name, share, place }) => new Option(`${name} (${(100 * share).toFixed(1)}% filled)`, place, false, name === chosen));
  byId("sensor").replaceChildren(...options);
  return show();
}

function pointAt(event) {
  const box = byId("chart").getBoundingClientRect();
  const place = ((event.clientX - box.left) / box.width) * byId("chart").viewBox.baseVal.width - LEFT;
  let point = first;
  while (point < last && x(point) + x(point + 1) < 2 * place) point++;
  return point;
}

function describe(point) {
  const { read, filled, lower, upper } = series;
  const parts = [
    has(read[point]) && `read ${figure(read[point])}`,
    has(filled[point]) && `filled ${figure(filled[point])} (${figure(lower[point])} to ${figure(upper[point])})`,
  ].filter(Boolean);
  return `${stamp(times[point])}: ${parts.join(", ") || "empty"}`;
}

let dragStart = null;
byId("chart").onpointerdown = (event) => {
  dragStart = pointAt(event);
  byId("chart").setPointerCapture(event.pointerId);
};
byId("chart").onpointermove = (event) => {
  const point = pointAt(event);
  byId("readout").value = describe(point);
  byId("selection").setAttribute("x", x(Math.min(point, dragStart ?? point)));
  byId("selection").setAttribute("width", Math.max(Math.abs(x(point) - x(dragStart ?? point)), 1));
};
byId("chart").onpointerup = (event) => {
  const ends = [dragStart ?? pointAt(event), pointAt(event)];
  dragStart = null;
  byId("selection").setAttribute("width", 0);
  if (Math.abs(ends[1] - ends[0]) > 1) zoom(Math.min(...ends), Math.max(...ends));
};
byId("next").onclick = () => {
  const later = series.filled.findIndex((value, point) => point > gapEnd && has(value));
  const start = later < 0 ? series.filled.findIndex(has) : later;
  for (gapEnd = start; has(series.filled[gapEnd + 1]); ) gapEnd++;
  const margin = Math.max(FEWEST_AROUND_A_GAP, (gapEnd - start) >> 1);
  zoom(start - margin, gapEnd + margin);
};
byId("whole").onclick = () => zoom(0, Infinity);
byId("sensor").onchange = show;
byId("search").oninput = () => list();

let sorted = null;
byId("scores")?.addEventListener("click", ({ target }) => {
  if (target.matches("tbody th")) {
    byId("search").value = "";
    list(target.textContent);
    byId("series").scrollIntoView();
  } else if (target.matches("thead th") && target.cellIndex > 0) {
    const sign = sorted === target ? 1 : -1;
    sorted = sign < 0 ? target : null;
    const size = (row) => parseFloat(row.cells[target.cellIndex].textContent.replaceAll(",", "")) || 0;
    const body = byId("scores").querySelector("tbody");
    body.append(...[...body.rows].sort((a, b) => sign * (size(a) - size(b))));
  }
});

byId("averaged").hidden = data.rowsAPoint === 1;
byId("averaged").textContent = `To keep the page small, each point is the mean of ${data.rowsAPoint} rows.`;
await list();

// The sensor chart's readout, zoom, keys and downloads.
function describe(time) {
  const [[reading], [fill]] = [shown.readings, shown.fills].map((points) => within(points, time, time));
  const isMean = (point) => point.first < point.last;
  const parts = [
    reading && `${isMean(reading) ? "mean of readings" : "read"} ${exact(reading.value)}`,
    fill &&
      `${isMean(fill) ? "mean of fills" : "filled"} ${exact(fill.value)} (${exact(fill.lower)} to ${exact(fill.upper)})`,
  ];
  const { first, last } = reading ?? fill;
  cursor = time;
  byId("readout").value = `${span(first, last)}: ${parts.filter(Boolean).join(", ")}`;
}

async function zoomTo(times) {
  const [from, to] = times ? [Math.max(times[0], WHOLE[0]), Math.min(times[1], WHOLE[1])] : WHOLE;
  zoom = from < to && to - from < WHOLE[1] - WHOLE[0] ? [from, to] : null;
  [cursor, byId("readout").value] = [null, ""];
  await draw("chart", chartFigure);
  Object.assign(byId("chart").dataset, { sensor: data.names[shown.place], from: stamp((zoom ?? WHOLE)[0]) });
}

// Zooms as the reader asks, and keeps that in the address.
function moveTo(times) {
  const whole = (time) => (STEP >= 6e4 ? Math.round(time / 1e3) * 1e3 : Math.round(time));
  const drawn = zoomTo(times?.map(whole));
  history.replaceState(null, "", address(shown.place, zoom));
  return drawn;
}

function scale(factor, middle = cursor) {
  const [from, to] = zoom ?? WHOLE;
  const half = Math.max((factor * (to - from)) / 2, 2 * STEP);
  return moveTo([(middle ?? (from + to) / 2) - half, (middle ?? (from + to) / 2) + half]);
}

async function stepCursor(steps) {
  const [from, to] = zoom ?? WHOLE;
  const at = cursor === null ? bisect(shown.times, from) : bisect(shown.times, cursor) + steps;
  const time = shown.times[Math.min(Math.max(at, 0), shown.times.length - 1)];
  if (time === undefined) return;
  if (time < from || time > to) await scale(1, time);
  Plotly.Fx.hover("chart", { xval: time });
  describe(time);
}

const fileName = () => data.names[shown.place].replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 80) || "sensor";

function saveNumbers() {
  const [readings, fills] = [shown.readings, shown.fills].map((points) => within(points, ...(zoom ?? WHOLE)));
  const averaged = axes.readings.rows + axes.fills.rows > 2;
  const when = (point) => (averaged ? [point.first, point.last] : [point.time]).map(stamp);
  const rows = [
    ...readings.map((point) => [point.time, ...when(point), shortest(point.value), "", "", ""]),
    ...fills.map((point) => [point.time, ...when(point), "", point.value, point.lower, point.upper]),
  ].sort((a, b) => a[0] - b[0]);
  const heading = averaged
    ? "from,to,mean_reading,mean_fill,mean_lower,mean_upper"
    : "time,reading,fill,lower,upper";
  const text = [heading, ...rows.map((row) => row.slice(1)), ""].join("\r\n");
  const link = element("a", {
    href: URL.createObjectURL(new Blob([text], { type: "text/csv" })),
    download: `${fileName()}.csv`,
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

function listenToChart() {
  const chart = byId("chart");
  chart.onpointermove = chart.onpointerdown = ({ target, clientX }) => {
    if (!target.matches(".nsewdrag") || !shown.times.length) return;
    const [[from, to], area] = [zoom ?? WHOLE, target.getBoundingClientRect()];
    const time = from + ((to - from) * (clientX - area.left)) / area.width;
    const at = bisect(shown.times, time);
    const nearer = (a, b) => (time - a <= b - time ? a : b);
    describe(shown.times.subarray(Math.max(at - 1, 0), at + 1).reduce(nearer));
  };
  chart.on(
    "plotly_relayout",
    (change) => "xaxis.range[0]" in change && moveTo(chart.layout.xaxis.range.map(timeOf)),
  );
  chart.on("plotly_doubleclick", () => moveTo(null));
  const keys = {
    ArrowLeft: () => stepCursor(-1),
    ArrowRight: () => stepCursor(1),
    PageUp: () => stepCursor(-STEPS_AROUND),
    PageDown: () => stepCursor(STEPS_AROUND),
    "+": () => scale(0.5),
    "-": () => scale(2),
  };
  chart.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  byId("closer").onclick = () => scale(0.5, null);
  byId("wider").onclick = () => scale(2, null);
  byId("whole").onclick = () => moveTo(null);
  byId("save-chart").onclick = () =>
    Plotly.downloadImage(chart, { format: "png", filename: fileName(), width: null, height: null, scale: 2 });
  byId("save-numbers").onclick = saveNumbers;
  const rows = Math.max(axes.readings.rows, axes.fills.rows);
  byId("averaged").textContent =
    rows > 1 ? `To keep the page small, each point is the mean of up to ${rows} rows.` : "";
}

// One sensor's chart. A point is { time, first, last, value }, and a fill also has `lower` and `upper`.
const NEIGHBOURING = 1.5; // points up to this many steps apart are joined
const STEPS_AROUND = 24;

async function unpackAxis({ ends, rows, step }) {
  const [first, last] = await unpack(ends, 2);
  return { first, last, rows, step };
}
const axes = {
  readings: await unpackAxis(data.series.readingAxis),
  fills: await unpackAxis(data.series.fillAxis),
};
const STEP = Math.max(axes.readings.step, axes.fills.step);
const WHOLE = [
  Math.min(axes.readings.first[0], axes.fills.first[0]) - STEP / 2,
  Math.max(axes.readings.last.at(-1), axes.fills.last.at(-1)) + STEP / 2,
];
const around = (from, to) =>
  [from, to].map((time, end) => time + (2 * end - 1) * Math.max(STEPS_AROUND * STEP, (to - from) / 2));

let shown = null; // { place, readings, fills, gaps, times }
let zoom = null; // [from, to], or null for everything
let cursor = null; // the time that the readout describes

async function loadSensor(place) {
  const packed = data.series.sensors[place];
  const points = ({ first, last }, [value, lower, upper]) =>
    range(0, value.length)
      .filter((at) => has(value[at]))
      .map((at) => ({
        time: (first[at] + last[at]) / 2,
        first: first[at],
        last: last[at],
        value: value[at],
        lower: lower?.[at],
        upper: upper?.[at],
      }));
  const readings = points(axes.readings, await unpack(packed.readings));
  const fills = points(axes.fills, await unpack(packed.fills, 3));
  const [first, last, seconds, filled] = await unpack(packed.gaps, 4);
  const gaps = range(0, first.length).map((at) => ({
    first: first[at],
    last: last[at],
    seconds: seconds[at],
    filled: filled[at],
  }));
  const times = Float64Array.from(new Set([...readings, ...fills].map((point) => point.time))).sort();
  return { place, readings, fills, gaps, times };
}

const within = (points, from, to) => points.filter(({ time }) => from <= time && time <= to);

// Of the points that share a pixel, only the extremes can be seen.
function thinned(points, pixel) {
  return [...Map.groupBy(points, ({ time }) => Math.floor(time / pixel)).values()].flatMap((group) => {
    const most = (size) => group.reduce((best, point) => (size(point) > size(best) ? point : best));
    const kept = new Set([
      most((p) => p.value),
      most((p) => -p.value),
      most((p) => p.upper),
      most((p) => -p.lower),
      group.at(-1),
    ]);
    return group.filter((point) => kept.has(point));
  });
}

function runsOf(points, reach) {
  const runs = [];
  for (const point of points) {
    if (runs.length && point.time - runs.at(-1).at(-1).time <= reach) runs.at(-1).push(point);
    else runs.push([point]);
  }
  return runs;
}

function chartFigure(width) {
  const [from, to] = zoom ?? WHOLE;
  const pixel = (to - from) / width;
  const reachOf = (axis) => Math.max(NEIGHBOURING * axis.step, 2 * pixel);
  const [readings, fills] = ["readings", "fills"].map((kind) =>
    thinned(within(shown[kind], from - reachOf(axes[kind]), to + reachOf(axes[kind])), pixel),
  );
  const [readRuns, fillRuns] = [runsOf(readings, reachOf(axes.readings)), runsOf(fills, reachOf(axes.fills))];
  // A gap's line and band reach to the readings on either side.
  const readingTimes = readings.map((point) => point.time);
  const bridges = fillRuns.map((run) => {
    const near = (at, end) =>
      Math.abs(readingTimes[at] - end.time) <= reachOf(axes.readings) ? [readings[at]] : [];
    return [
      ...near(bisect(readingTimes, run[0].time) - 1, run[0]),
      ...run,
      ...near(bisect(readingTimes, run.at(-1).time), run.at(-1)),
    ];
  });
  // A reading has no band, and nor has a direction whose interval passes through north.
  const edge = (run, end) =>
    run.map((point) => ({ time: point.time, value: point.lower <= point.upper ? point[end] : point.value }));
  const outlines = bridges.map((run) => [...edge(run, "upper"), ...edge(run, "lower").reverse()]);
  const xy = (runs) =>
    [(point) => stamp(point.time), (point) => point.value].map((part) =>
      runs.flatMap((run) => [...run.map(part), null]),
    );
  const lone = (runs) => xy(runs.filter((run) => run.length === 1));
  const { read, filled } = data.colours;
  const quiet = { hoverinfo: "none" };
  const hollow = { marker: { symbol: "diamond-open", color: filled, size: 5 } };
  const nothing = readings.length + fills.length === 0;
  return {
    title: `${data.names[shown.place]}: ${data.statuses[shown.place]}`,
    height: 340,
    traces: [
      band(data.interval, ...xy(outlines)),
      line("Filled", filled, ...xy(bridges), quiet),
      line("Read", read, ...xy(readRuns), quiet),
      dots("Lone fill", filled, ...lone(fillRuns), { ...quiet, ...hollow }),
      dots("Lone reading", read, ...lone(readRuns), quiet),
    ],
    annotations: nothing
      ? [
          {
            text: "No readings or fills here",
            xref: "paper",
            yref: "paper",
            x: 0.5,
            y: 0.5,
            showarrow: false,
          },
        ]
      : [],
    hovermode: "x",
    hoverdistance: -1,
    dragmode: "zoom",
    xaxis: {
      type: "date",
      range: [stamp(from), stamp(to)],
      fixedrange: false,
      showspikes: true,
      spikemode: "across",
      spikesnap: "hovered data",
      spikethickness: 1,
      spikedash: "solid",
      spikecolor: "#5a6470",
    },
    yaxis: { visible: !nothing },
  };
}

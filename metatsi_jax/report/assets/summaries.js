// The charts of the whole table: the histograms, and the back-test's two.
function histogramFigure() {
  const { edges, percents } = data.histograms;
  const steps = ([kind, heights]) => {
    const look = { line: { color: data.colours[kind], width: 1.5, shape: "hv" } };
    return line(kind === "read" ? "Read" : "Filled", null, edges, [...heights, heights.at(-1)], look);
  };
  return {
    traces: Object.entries(percents).map(steps),
    height: 300,
    xaxis: { title: { text: "Value" } },
    yaxis: { title: { text: "Share of values (%)" }, rangemode: "tozero" },
  };
}

function errorFigure() {
  const { lengths, methods } = data.backtest;
  const x = lengths.map(({ name, hidden }) => `${name}<br>(${hidden.toLocaleString("en")})`);
  return {
    title: "Mean error by the length of the gap",
    traces: methods.map(({ name, colour, errors }) => ({
      type: "bar",
      name,
      x,
      y: errors,
      marker: { color: colour },
    })),
    height: 300,
    xaxis: { type: "category", tickangle: "auto", title: { text: "Length of the gap (hidden readings)" } },
  };
}

function exampleFigure() {
  const { sensor, times, reading, model, linear, lower, upper } = data.backtest.example;
  const x = times.map(stamp);
  const [fill, straight] = data.backtest.methods;
  const look = { mode: times.length > 1 ? "lines" : "markers" };
  return {
    title: `One gap of the test, of middling error: ${sensor}`,
    traces: [
      band("Interval", [...x, ...x.toReversed()], [...upper, ...lower.toReversed()]),
      line(fill.name, fill.colour, x, model, look),
      line(straight.name, straight.colour, x, linear, look),
      dots("Hidden reading", data.colours.read, x, reading),
    ],
    height: 300,
    xaxis: { type: "date" },
  };
}

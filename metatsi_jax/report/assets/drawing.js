// What the charts share: their look, and redrawing at the width of the screen or the paper.
const PAPER_WIDTH = 680;
const LETTER_WIDTH = 8.5; // at most, in pixels, for ordinary text in a title
const TITLE_LINE = 20;
const BAND = `${data.colours.filled}33`;
const drawings = new Map();
let printing = false;

// Plotly reads some HTML in its labels.
const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

// `figure` takes a width, and returns { traces, height, title, ...layout }.
function draw(id, figure) {
  drawings.set(id, figure);
  const width = printing ? PAPER_WIDTH : byId(id).clientWidth;
  const { traces, height, title = "", xaxis, yaxis, ...rest } = figure(width);
  const most = Math.max(Math.floor(width / LETTER_WIDTH), 1);
  const lines = title.match(new RegExp(`.{1,${most}}(?=\\s|$)|.{1,${most}}`, "gsu")) ?? [];
  const top = 14 + TITLE_LINE * lines.length;
  const axis = {
    automargin: true,
    fixedrange: true,
    zeroline: false,
    exponentformat: "none",
    separatethousands: true,
  };
  const layout = {
    width,
    height: height + top,
    title: {
      text: lines.map((each) => escaped(each.trim())).join("<br>"),
      font: { size: 15 },
      x: 0,
      y: 1 - 16 / (height + top),
      yanchor: "bottom",
    },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1b2128" },
    margin: { l: 8, r: 40, t: top, b: 8 },
    legend: {
      orientation: "h",
      x: 0,
      xref: "container",
      y: 0,
      yref: "container",
      yanchor: "bottom",
      itemclick: false,
      itemdoubleclick: false,
    },
    showlegend: true,
    hovermode: false,
    dragmode: false,
    xaxis: { ...axis, tickangle: 0, ...xaxis },
    yaxis: { ...axis, ticklabelstandoff: 4, ...yaxis },
    ...rest,
  };
  return Plotly.react(id, traces, layout, { displayModeBar: false, doubleClick: false, showTips: false });
}

const line = (name, colour, x, y, more) => ({
  name,
  x,
  y,
  mode: "lines",
  line: { color: colour, width: 1.4 },
  ...more,
});
const dots = (name, colour, x, y, more) => ({
  name,
  x,
  y,
  mode: "markers",
  marker: { color: colour, size: 6 },
  ...more,
});
const band = (name, x, y) => ({
  name,
  x,
  y,
  mode: "none",
  fill: "toself",
  fillcolor: BAND,
  hoverinfo: "skip",
});

function redraw(onPaper) {
  printing = onPaper;
  for (const [id, figure] of drawings) draw(id, figure);
}
addEventListener("beforeprint", () => redraw(true));
addEventListener("afterprint", () => redraw(false));
let [pageWidth, resizing] = [innerWidth, null];
addEventListener("resize", () => {
  if (printing || pageWidth === innerWidth) return;
  pageWidth = innerWidth;
  clearTimeout(resizing);
  resizing = setTimeout(() => redraw(printing), 100);
});

// The map of the gaps, with one row per sensor.
const NAMED_ROWS = 40; // rows are named only if all of them can be
const ROW_HEIGHT = 18;
const MAP_HEIGHT = 480; // or more, so that every sensor has a pixel
const [binFirsts, binLasts] = await unpack(data.map.ends, 2);
const shades = await unpack(data.map.shades, 2 * data.names.length, Uint8Array);
let columns = []; // the bins that each of the map's columns merges, without those that have no rows

// The shares of a sensor's cells in a column that were filled and left empty.
const sharesAt = (place, bins) =>
  [place, data.names.length + place].map(
    (row) => bins.reduce((sum, bin) => sum + shades[row][bin], 0) / bins.length / data.map.fullShade,
  );

function mapFigure(width) {
  const count = data.names.length;
  const named = count <= NAMED_ROWS;
  // Columns narrower than a pixel would be dropped, and the names take up to a third of the width.
  const merged = Math.ceil(binFirsts.length / (0.6 * width));
  columns = range(0, Math.ceil(binFirsts.length / merged)).map((column) =>
    range(column * merged, (column + 1) * merged).filter((bin) => has(binFirsts[bin])),
  );
  // The root keeps a short gap visible in a column that spans many steps.
  const shade = ([filled, empty]) =>
    has(filled) ? Math.sqrt(filled + empty) * (filled >= empty ? 1 : -1) : null;
  const most = Math.min(Math.floor(width / 22), 40);
  const short = (name) =>
    name.length > most ? `${name.slice(0, most / 2)}\u2026${name.slice(1 - most / 2)}` : name;
  const { quiet, filled, empty } = data.colours;
  const heatmap = {
    type: "heatmap",
    x: range(0, columns.length + 1).map((edge) => stamp(data.map.start + edge * merged * data.map.width)),
    y: range(0, count + 1).map((edge) => edge - 0.5),
    z: range(0, count).map((place) => columns.map((bins) => shade(sharesAt(place, bins)))),
    zmin: -1,
    zmax: 1,
    colorscale: [
      [0, empty],
      [0.5, quiet],
      [1, filled],
    ],
    ygap: named ? 1 : 0,
    showscale: false,
    hoverinfo: "none",
  };
  const labels = named
    ? {
        tickvals: range(0, count),
        ticktext: data.names.map((name) => escaped(short(name))),
        ticklabeloverflow: "allow",
      }
    : { showticklabels: false, title: { text: `${counted(count, "sensor")}, in the table's order` } };
  return {
    traces: [heatmap],
    height: 50 + (named ? ROW_HEIGHT * count : Math.max(MAP_HEIGHT, printing ? 0 : count)),
    showlegend: false,
    hovermode: "closest",
    xaxis: { type: "date", showgrid: false },
    yaxis: { autorange: "reversed", showgrid: false, ticks: "", ...labels },
  };
}

function listenToMap() {
  const pointed = ({
    points: [
      {
        pointNumber: [place, column],
      },
    ],
  }) => {
    const bins = columns[column];
    return { place, bins, times: [binFirsts[bins[0]], binLasts[bins.at(-1)]] };
  };
  byId("map").on("plotly_hover", (event) => {
    const { place, bins, times } = pointed(event);
    const parts = ["filled", "left empty"].flatMap((what, layer) => {
      const share = sharesAt(place, bins)[layer];
      return share > 0 ? [share < 1 ? `partly ${what}` : what] : [];
    });
    const state = bins.length ? `${span(...times)}: ${parts.join(", ") || "no gap"}` : "no rows here";
    byId("map-readout").value = `${data.names[place]}, ${state}`;
  });
  byId("map").on("plotly_unhover", () => (byId("map-readout").value = ""));
  byId("map").on("plotly_click", (event) => {
    const { place, bins, times } = pointed(event);
    go(address(place, bins.length ? around(...times) : null));
  });
}

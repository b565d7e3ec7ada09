// Chooses the sensor in view, and lists its gaps.
const GAPS_AT_ONCE = 8;
const mostFilledFirst = range(0, data.names.length).sort((a, b) => data.fillCounts[b] - data.fillCounts[a]);
let wanted = null; // the last sensor that was asked for, which may still be unpacking

function listSensors() {
  const search = byId("search").value;
  const matches = matcher(search);
  const places = mostFilledFirst.filter((place) => matches(data.names[place]));
  const option = (place) =>
    new Option(`${data.names[place]} (${data.statuses[place]})`, place, false, place === wanted);
  byId("sensor").replaceChildren(...places.map(option));
  byId("sensor").disabled = !places.length;
  byId("no-match").textContent = places.length ? "" : `No sensor matches "${search.trim()}".`;
  return places;
}

function listGaps(count) {
  const all = data.series.sensors[shown.place].gapCount;
  const listed = shown.gaps.slice(0, count);
  const row = ({ first, last, seconds, filled }) => {
    const link = element("a", { href: address(shown.place, around(first, last)) }, stamp(first));
    return tableRow(link, stamp(last), duration(seconds), filled ? "filled" : "left empty");
  };
  byId("gaps").tBodies[0].replaceChildren(...listed.map(row));
  byId("gaps").hidden = byId("next").disabled = !all;
  byId("gap-count").textContent =
    `${listed.length < all ? `The ${listed.length} longest of ` : ""}${counted(all, "gap")}.`;
  byId("more-gaps").hidden = listed.length === shown.gaps.length;
  byId("more-gaps").onclick = () => listGaps(4 * count);
}

async function show(place, times) {
  wanted = place;
  if (shown?.place !== place) {
    const loaded = await loadSensor(place);
    if (wanted !== place) return false;
    shown = loaded;
    listGaps(GAPS_AT_ONCE);
    listFigures();
  }
  await zoomTo(times);
  return true;
}

async function choose(place) {
  if (await show(place, zoom)) history.replaceState(null, "", address(place, zoom));
}

function listenToPicker() {
  byId("sensor").onchange = () => choose(+byId("sensor").value);
  byId("search").oninput = () => {
    const places = listSensors();
    if (places.length && !places.includes(wanted)) choose(places[0]);
  };
  let latest = -Infinity;
  byId("next").onclick = () => {
    const inOrder = shown.gaps.toSorted((a, b) => a.first - b.first);
    const after = zoom && (zoom[0] <= latest && latest <= zoom[1] ? latest : zoom[0]);
    const { first, last } = inOrder.find((gap) => !zoom || gap.first > after) ?? inOrder[0];
    latest = first;
    moveTo(around(first, last));
  };
}

// Draws the page, and follows its address: #sensor=NAME&from=TIME&to=TIME.
async function follow() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const place = data.names.indexOf(parts.get("sensor"));
  if (place < 0 && shown) return;
  const times = ["from", "to"].map((end) => timeOf(parts.get(end)));
  await show(place < 0 ? mostFilledFirst[0] : place, place >= 0 && times.every(has) ? times : null);
  byId("search").value = "";
  listSensors();
  if (place >= 0) {
    byId("series").scrollIntoView();
    byId("chart").focus({ preventScroll: true });
  } else if (parts.has("sensor")) {
    byId("no-match").textContent = `This report has no sensor "${parts.get("sensor")}".`;
  }
}

// Unlike a plain link, this also works when the address is already the same.
function go(hash) {
  history.pushState(null, "", hash);
  follow();
}

await draw("map", mapFigure);
await follow();
for (const listen of [listenToMap, listenToChart, listenToPicker, listenToTables]) listen();
filterSensors();
addEventListener("hashchange", follow);
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#sensor=']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.hash);
});
await draw("histograms", histogramFigure);
if (data.backtest) await Promise.all([draw("errors", errorFigure), draw("example", exampleFigure)]);
document.body.dataset.ready = "";

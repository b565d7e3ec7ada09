// Filters and sorts the table of sensors, and fills the tables of aggregates.
const MOST_FIGURES_OF_ALL_SENSORS = 1000;
const sensorBody = byId("sensors").querySelector("tbody");
const sensorRows = [...sensorBody.rows];
const figures = await Promise.all(
  data.figures.map(async (each) => ({ ...each, layers: await unpack(each.numbers, 5) })),
);

function filterSensors() {
  const [search, mark] = [byId("table-search").value.trim(), byId("mark").value];
  const matches = matcher(search);
  sensorRows.forEach((row, place) => {
    const isMarked = [...row.querySelectorAll("mark")].some((each) => each.textContent === mark);
    row.hidden = !matches(data.names[place]) || (mark && !isMarked);
  });
  const count = sensorRows.filter((row) => !row.hidden).length;
  const filters = [mark, search && `"${search}"`].filter(Boolean).join(" and ");
  const all = counted(sensorRows.length, "sensor");
  const some = count
    ? `${count.toLocaleString("en")} of ${all} match ${filters}.`
    : `No sensor matches ${filters}.`;
  byId("listed").textContent = filters ? some : `${all}.`;
}

function sortSensors(heading) {
  const column = heading.cellIndex;
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : column === 0;
  for (const each of heading.parentElement.cells) each.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  const names = new Intl.Collator("en", { numeric: true });
  const keys = sensorRows.map((row, place) =>
    column ? +row.cells[column].dataset.number : data.names[place],
  );
  const compare = (a, b) => (ascending ? 1 : -1) * (column ? a - b : names.compare(a, b));
  // Sensors without a score come last either way.
  const order = range(0, keys.length).sort(
    (a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || compare(keys[a], keys[b]) || 0,
  );
  sensorBody.append(...order.map((place) => sensorRows[place]));
}

function listFigures() {
  figures.forEach(({ periods, periodCount, layers }, number) => {
    const everyone =
      periods.length === 1 || periods.length * data.names.length <= MOST_FIGURES_OF_ALL_SENSORS;
    const rows = (everyone ? range(0, data.names.length) : [shown.place]).flatMap((place) =>
      periods.map((period, at) => {
        const [value, lower, upper, filled, covered] = layers.map(
          (layer) => layer[place * periods.length + at],
        );
        const name = element("a", { href: address(place) }, data.names[place]);
        const when = covered < 1 ? `${period} (${percent(covered)} of it)` : period;
        if (!has(value)) return tableRow(name, when, "not known", "-", "-");
        const interval = !has(lower) ? "-" : `${rounded(lower)} to ${rounded(upper)}`;
        return tableRow(name, when, rounded(value), filled ? interval : "-", percent(filled));
      }),
    );
    const section = byId(`figures-${number}`);
    section.querySelector("tbody").replaceChildren(...rows);
    section.querySelector(".note").textContent = [
      everyone ? "" : "For the sensor that is chosen under Readings and fills.",
      periods.length < periodCount ? `The first ${periods.length} of ${counted(periodCount, "period")}.` : "",
    ].join(" ");
  });
}

function listenToTables() {
  byId("table-search").oninput = byId("mark").onchange = filterSensors;
  for (const button of byId("sensors").querySelectorAll("th button"))
    button.onclick = () => sortSensors(button.parentElement);
  for (const link of document.querySelectorAll("[data-mark]")) {
    link.onclick = () => {
      [byId("mark").value, byId("table-search").value] = [link.dataset.mark, ""];
      filterSensors();
    };
  }
}

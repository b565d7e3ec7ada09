// How the page's `data` is unpacked, and its numbers, times and names written. The scripts share one scope.
// Times are milliseconds on the table's own clock, held as if it were UTC.
const byId = (id) => document.getElementById(id);
const has = Number.isFinite;
const range = (from, to) => Array.from({ length: Math.max(to - from, 0) }, (_, step) => from + step);

// A packed array, cut into `count` rows of equal length.
async function unpack(text, count = 1, Type = Float64Array) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const all = new Type(await new Response(stream).arrayBuffer());
  const length = all.length / count;
  return range(0, count).map((row) => all.subarray(row * length, (row + 1) * length));
}

// The first place in a sorted array that holds `value` or more.
function bisect(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const stamp = (time) =>
  new Date(time)
    .toISOString()
    .replace("T", " ")
    .replace(/(:00)?\.000Z|Z/, "");
const timeOf = (text) =>
  text ? Date.parse(`${text.replace(" ", "T")}${text.length > 10 ? "" : "T00:00"}Z`) : NaN;
const span = (from, to) => (from === to ? stamp(from) : `${stamp(from)} to ${stamp(to)}`);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(1)}%`);

// A reading that was held in 32 bits, without the false digits that it gained in 64.
function shortest(value) {
  if (Number.isInteger(value) || Math.fround(value) !== value) return value;
  return range(1, 10)
    .map((digits) => +value.toPrecision(digits))
    .find((each) => Math.fround(each) === value);
}
const exact = (value) => (shortest(value) + 0).toLocaleString("en", { maximumSignificantDigits: 17 });
const rounded = (value) =>
  value.toLocaleString("en", {
    maximumSignificantDigits: 4,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
  });

function duration(seconds) {
  const least = seconds >= 86400 ? 3600 : seconds >= 3600 ? 60 : 1;
  let rest = least * Math.round(seconds / least);
  const parts = Object.entries({ d: 86400, h: 3600, min: 60, s: 1 }).flatMap(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest -= count * size;
    return count ? [`${count} ${unit}`] : [];
  });
  return parts.slice(0, 2).join(" ") || "under 1 s";
}

// A test of whether a name holds every word of a search, whatever their case and accents.
const letters = new Intl.Collator("en", { sensitivity: "base" });
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase();
function matcher(search) {
  const words = folded(search).split(/\s+/).filter(Boolean);
  const holds = (name, word) =>
    range(0, name.length - word.length + 1).some(
      (at) => !letters.compare(name.substr(at, word.length), word),
    );
  return (name) => words.every((word) => holds(folded(name), word));
}

// Children that are strings stay text.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
const tableRow = (head, ...cells) =>
  element("tr", {}, element("th", {}, head), ...cells.map((cell) => element("td", {}, cell)));

// The address of a sensor's chart, zoomed to [from, to] if that is given.
function address(place, zoom) {
  const times = zoom && { from: stamp(zoom[0]), to: stamp(zoom[1]) };
  return `#${new URLSearchParams({ sensor: data.names[place], ...times })}`;
}

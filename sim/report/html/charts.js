// Draws each canvas from the data in its data-chart attribute, which charts.cpp writes.
"use strict";

const seriesColours = ["#1f5fa8", "#d9622b", "#238b73", "#8558b5", "#b88a00", "#c2477f", "#4aa3d8", "#5f6b7a"];
const partColours = ["#1f5fa8", "#86b9e4", "#f0b429", "#a9b2be", "#d9482b", "#8558b5",
                     "#2aa392", "#86b93f", "#a9713f", "#e58bb8", "#4b5563", "#d5dae1"];
const ink = "#17212e";
const alarm = "#b3261e";
const grid = { color: "#e9edf2", drawBorder: false };

const rounded = (value, digits = 3) => value.toLocaleString("en-US", { maximumSignificantDigits: digits });

function inUnits(value, units, digits) {
  const [size, name] = units.filter(([least]) => Math.abs(value) >= least).pop() ?? units[0];
  return value === 0 ? "0" : rounded(value / size, digits) + name;
}

const formats = {
  number: (value) => (value < 1e6 ? rounded(value) : inUnits(value, [[1e6, " million"], [1e9, " billion"]])),
  count: (value) => rounded(value, 12),
  tokens: (value) => inUnits(value, [[1, ""], [2 ** 10, "K"], [2 ** 20, "M"]], 4),
  seconds: (value) => inUnits(value, [[1e-6, " µs"], [1e-3, " ms"], [1, " s"]], 4),
  bytes: (value) => inUnits(value, [[1, " B"], [2 ** 10, " KiB"], [2 ** 20, " MiB"], [2 ** 30, " GiB"]]),
  share: (value) => rounded(100 * value) + "%",
};

const formatOf = ({ categories, measure }) =>
  (categories?.length ? (index) => categories[index] : formats[measure]);

// Powers of two for counts, tokens and bytes; otherwise 1, 2 and 5 times the powers of ten, or more on a short axis.
function logarithmicTicks(measure, min, max) {
  const base = ["count", "tokens", "bytes"].includes(measure) ? 2 : 10;
  const span = max / min;
  const multiples = base === 2 || span > 3000 ? [1] : span > 20 ? [1, 2, 5]
    : span > 4 ? [1, 1.5, 2, 3, 5, 7] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const ticks = [];
  for (let power = Math.floor(Math.log(min) / Math.log(base)); base ** power <= max; power++) {
    ticks.push(...multiples.map((multiple) => multiple * base ** power));
  }
  return ticks.filter((value) => value >= min && value <= max).map((value) => ({ value }));
}

function scaleOf(axis, values) {
  const scale = {
    type: "linear", beginAtZero: true, grid,
    title: { display: axis.title !== "", text: axis.title },
    ticks: { callback: formatOf(axis), maxRotation: 0, autoSkipPadding: 12, includeBounds: false },
  };
  if (axis.categories?.length) {
    return { ...scale, beginAtZero: false, min: -0.3, max: axis.categories.length - 0.7,
             afterBuildTicks: (built) => { built.ticks = axis.categories.map((_, value) => ({ value })); } };
  }
  const most = values.reduce((a, b) => Math.max(a, b), 0);
  if (axis.measure === "bytes" && most > 0) {
    scale.suggestedMax = most;
    const unit = 1024 ** Math.floor(Math.log2(most) / 10);
    const step = 10 ** Math.floor(Math.log10(most / unit / 2));
    scale.ticks.stepSize = unit * step * (most / unit / step > 10 ? 2 : 1);
  }
  const least = values.reduce((a, b) => Math.min(a, b), most);
  if (!axis.logarithmic || least <= 0) return scale;
  const margin = Math.max((most / least) ** 0.1, most / least < 2 ? 1.45 : 1.2);
  const [min, max] = [least / margin, most * margin];
  const counts = [...new Set(values)].sort((a, b) => a - b).map((value) => ({ value }));
  const ticks = axis.measure === "count" && counts.length <= 12 ? counts : logarithmicTicks(axis.measure, min, max);
  return { ...scale, type: "logarithmic", beginAtZero: false, min, max,
           afterBuildTicks: (built) => { built.ticks = ticks; } };
}

function drawLine(context, colour, dashes, from, to) {
  context.save();
  Object.assign(context, { strokeStyle: colour, lineWidth: 2 });
  context.setLineDash(dashes);
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  context.stroke();
  context.restore();
}

// Above its point or else below, and left out where it would cover another tag or a point of a line.
function drawTags(chart) {
  const context = chart.ctx;
  const taken = chart.getSortedVisibleDatasetMetas().filter(({ index }) => chart.data.datasets[index].showLine)
    .flatMap(({ data }) => data.map(({ x, y }) => ({ x, y: y + 5, width: 0 })));
  context.save();
  Object.assign(context, { font: `11px ${Chart.defaults.font.family}`, strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
  for (const { data: dots, index } of chart.getSortedVisibleDatasetMetas()) {
    const dataset = chart.data.datasets[index];
    context.fillStyle = dataset.borderColor;
    dataset.data.forEach(({ tag }, point) => {
      if (tag === "") return;
      const width = context.measureText(tag).width;
      const x = Math.max(chart.chartArea.left + 2, Math.min(dots[point].x - width + 12, chart.width - width - 2));
      const isFree = (y) => y > 10 && !taken.some((other) =>
        Math.abs(other.y - y) < 13 && x < other.x + other.width + 4 && other.x < x + width + 4);
      const y = [dots[point].y - 9, dots[point].y + 19].find(isFree);
      if (y === undefined) return;
      taken.push({ x, y, width });
      context.strokeText(tag, x, y);
      context.fillText(tag, x, y);
    });
  }
  context.restore();
}

function pointsChart({ x, y, series, limit }) {
  const points = series.flatMap((one) => one.points);
  const places = points.map((point) => point.x).concat(series.flatMap((one) => one.limit ?? []));
  const heights = points.map((point) => point.y).concat(limit ?? []);
  const datasets = series.map(({ name, colour, joined, stepped, faint, ringed, dots, points: data }) => {
    const shade = seriesColours[colour % seriesColours.length];
    return { label: name, data, showLine: joined, borderColor: shade, backgroundColor: faint ? shade + "44" : shade,
             borderWidth: joined ? 2 : 0, pointRadius: dots ? 4 : 0, pointHoverRadius: 6, order: joined ? 0 : 1,
             stepped, ...(ringed && { backgroundColor: shade + "33", borderWidth: 2.5, pointRadius: 9, pointHoverRadius: 10, hoverBorderWidth: 2.5 }) };
  });
  const afterDatasetsDraw = (chart) => {
    if (limit !== null) {
      const level = chart.scales.y.getPixelForValue(limit);
      drawLine(chart.ctx, alarm, [6, 4], [chart.chartArea.left, level], [chart.chartArea.right, level]);
    }
    series.forEach((one, index) => {
      if (one.limit === null || !chart.isDatasetVisible(index)) return;
      const place = chart.scales.x.getPixelForValue(one.limit);
      drawLine(chart.ctx, datasets[index].borderColor, [2, 4], [place, chart.chartArea.top], [place, chart.chartArea.bottom]);
    });
    drawTags(chart);
  };
  const toggleNamed = (_, { text, hidden }, { chart }) => {
    series.forEach(({ name }, index) => name === text && chart.setDatasetVisibility(index, hidden));
    chart.update();
  };
  const label = ({ raw }) => [`${x.title}: ${formatOf(x)(raw.x)}`, `${y.title}: ${formatOf(y)(raw.y)}`];
  return {
    type: "scatter", data: { datasets }, plugins: [{ afterDatasetsDraw }],
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: { x: { ...scaleOf(x, places), suggestedMax: places.reduce((a, b) => Math.max(a, b), 0) }, y: scaleOf(y, heights) },
      plugins: {
        legend: { display: series.length > 1, onClick: toggleNamed,  // a line and its dots may share a name
                  labels: { filter: ({ text, datasetIndex }) => series.findIndex(({ name }) => name === text) === datasetIndex } },
        tooltip: { displayColors: false,
                   callbacks: { title: ([item]) => item.dataset.label, label, afterLabel: ({ raw }) => raw.details } },
      },
    },
  };
}

// Lines short enough to leave the bars room on a phone.
function wrapped(text, width) {
  const letters = Math.max(18, Math.floor(width / 22));
  const lines = text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{1,${letters}}`, "g")) ?? [""];
  return lines.length > 2 ? [lines[0], "…" + text.slice(1 - letters)] : lines;
}

function barsChart({ axis, bars, parts, limits, legend }) {
  const totals = bars.map((_, bar) => parts.reduce((sum, part) => sum + part.values[bar], 0));
  const most = Math.max(...totals, ...limits);
  const datasets = parts.map(({ name, colour, values }) =>
    ({ label: name, data: values, backgroundColor: partColours[colour % partColours.length], maxBarThickness: 30 }));
  const afterDatasetsDraw = (chart) => limits.forEach((limit, bar) => {
    const [x, y] = [chart.scales.x.getPixelForValue(limit), chart.scales.y.getPixelForValue(bar)];
    drawLine(chart.ctx, ink, [], [x, y - 17], [x, y + 17]);
  });
  const label = (item) => `${item.dataset.label}: ${formats[axis.measure](item.raw)}`;
  return {
    height: 50 + 36 * bars.length + (legend ? 40 + 10 * parts.length : 0),
    type: "bar", data: { labels: bars, datasets }, plugins: [{ afterDatasetsDraw }],
    options: {
      indexAxis: "y",
      scales: {
        x: { ...scaleOf(axis, [most]), stacked: true, max: axis.measure === "share" ? 1 : 1.03 * most },
        y: { stacked: true, grid: { display: false },
             ticks: { autoSkip: false, callback(bar) { return wrapped(bars[bar], this.chart.width); } } },
      },
      plugins: { legend: { display: legend }, tooltip: { callbacks: { label } } },
    },
  };
}

function lanesChart({ end, lanes, kinds }) {
  const datasets = kinds.map(({ name, colour, spans }) => ({
    label: name, backgroundColor: partColours[colour], grouped: false, categoryPercentage: 1, inflateAmount: 0,
    barPercentage: lanes[spans[0][0]].minor ? 0.45 : 0.9,
    data: spans.map(([lane, what, start, stop]) => ({ y: `lane ${lane}`, x: [start, stop], what })),
    // A hairline parts neighbours, but would swallow a short span.
    borderColor: "#fff", borderSkipped: false,
    borderWidth: ({ raw, chart }) => ({ right: raw && (raw.x[1] - raw.x[0]) / end * chart.width > 5 ? 0.6 : 0 }),
  }));
  const callbacks = { title: ([item]) => item.raw.what, label: ({ raw }) => formats.seconds(raw.x[1] - raw.x[0]) };
  return {
    height: 130 + 17 * lanes.length,
    type: "bar", data: { labels: lanes.map((_, lane) => `lane ${lane}`), datasets },
    options: {
      indexAxis: "y",
      scales: {
        x: { ...scaleOf({ title: "", measure: "seconds" }, [end]), min: 0, max: end },
        y: { grid: { display: false },
             ticks: { autoSkip: false, callback: (lane) => lanes[lane].name, font: { size: 11 },
                      color: ({ index }) => (lanes[index]?.minor ? "#8893a2" : ink) } },
      },
      plugins: { tooltip: { callbacks } },
    },
  };
}

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: "#566274", locale: "en-US" });
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.position = "bottom";
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 12, boxHeight: 12 });

function drawCharts(root) {
  for (const canvas of root.querySelectorAll("canvas[data-chart]")) {
    const drawing = JSON.parse(canvas.dataset.chart);
    const { height, ...config } = { points: pointsChart, bars: barsChart, lanes: lanesChart }[drawing.type](drawing);
    if (height) canvas.parentElement.style.height = `${height}px`;
    new Chart(canvas, config);
  }
}

drawCharts(document);

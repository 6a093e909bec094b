// Draws what replay.py gives. Names reach the document only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { devices, uavs, extent_m: [east_m, north_m] } = data;
const lastStep = data.step_s.length - 1;
const lastInterval = data.fleet_percent.length - 1;
const PLAY_S = Math.min(Math.max(data.duration_s, 2), 60); // A longer run is played faster.
const TRAIL_S = Math.min(Math.max(data.duration_s / 10, 15), 300);

let step = null; // Null shows the whole run.
let chosen = devices.worst;
let playing = null;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return setAttributes(made, attributes);
}

function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

function clock(seconds) {
  if (data.duration_s < 120) return `${+seconds.toFixed(2)} s`;
  const whole = Math.round(seconds), two = (value) => String(value).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}:${two(whole % 60)}`;
}

// The run at the step that is shown. The whole run shows everything where it ends.

const shownStep = () => step ?? lastStep;
const intervalsGone = () => data.step_s[shownStep()] / data.interval_s + 1e-9;
const shownInterval = () => Math.min(Math.floor(intervalsGone()), lastInterval);
const shownPercent = () => (step === null ? devices.overall_percent : devices.percent[shownInterval()]);

function devicePosition(device) {
  if (devices.position_m.length === 1) return devices.position_m[0][device];
  const interval = shownInterval(), start_s = interval * data.interval_s;
  const length_s = Math.min(data.interval_s, data.step_s[lastStep] - start_s);
  const part = length_s > 0 ? (data.step_s[shownStep()] - start_s) / length_s : 0;
  const [from, to] = [interval, interval + 1].map((edge) => devices.position_m[edge][device]);
  return from.map((metres, axis) => metres + (to[axis] - metres) * part);
}

function describe(device) {
  const percent = shownPercent()[device];
  const result = percent < 0 ? "no task" : step === null ? rows[device].cells[1].textContent : `${percent}%`;
  const prefix = device === devices.worst && step === null ? "Worst: " : "";
  return element("span", prefix, element("b", element("bdi", devices.names[device])), `, ${result}`);
}

// The map.

function at([x_m, y_m]) {
  if (!data.tiles) return [y_m, x_m];
  const x = x_m / east_m, y = y_m / north_m, terms = [1, x, y, x * y, x * x, y * y];
  return data.tiles.projection.map((row) => row.reduce((sum, c, i) => sum + c * terms[i], 0)).reverse();
}

const map = L.map("map", {
  crs: data.tiles ? L.CRS.EPSG3857 : L.CRS.Simple,
  minZoom: data.tiles ? 0 : -20,
  maxZoom: data.tiles ? 22 : 10,
  zoomSnap: 0,
  preferCanvas: true,
  attributionControl: false,
  scrollWheelZoom: false, // Until the map is clicked, the wheel scrolls the page.
});
const area = L.latLngBounds(at([0, 0]), at([east_m, north_m]));
const fit = () => map.invalidateSize().fitBounds(area, { padding: [14, 14], animate: false });
fit();
map.on("resize", fit).on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
matchMedia("print").addEventListener("change", fit);
L.control.scale({ imperial: false }).addTo(map);

// Opaque shapes in one translucent layer, so that overlapping ranges do not darken.
const disc = (zone) => svg("circle", { fill: data.zones[zone].colour });
const [reachDiscs, goodDiscs] = ["weak", "good"].map((zone) => uavs.map(() => disc(zone)));
const upright = { transform: `translate(0 ${north_m}) scale(1 -1)` };
const coverageNow = svg("g", { id: "coverage-now", ...upright });
const coverageOverall = svg("g", { id: "coverage-overall", ...upright });
coverageNow.append(
  svg("rect", { width: east_m, height: north_m, fill: data.zones.dead.colour }), ...reachDiscs, ...goodDiscs,
);
for (const { colour, polygons_m } of Object.values(data.zones)) {
  const d = polygons_m.flat().map((ring) => `M${ring.join(" ")}Z`).join("");
  coverageOverall.append(svg("path", { d, fill: colour, "fill-rule": "evenodd", style: "pointer-events: none" }));
}
const picture = svg("svg", { viewBox: `0 0 ${east_m} ${north_m}`, preserveAspectRatio: "none" });
picture.append(coverageNow, coverageOverall);
map.createPane("coverage").style.zIndex = 300;
const coverage = L.svgOverlay(picture, area, { pane: "coverage", opacity: data.tiles ? 0.5 : 0.75 });

const line = (points_m, style) => L.polyline(points_m.map(at), { interactive: false, ...style });
line([...data.fence_m, data.fence_m[0]], { color: "#5f6873", weight: 1.5, dashArray: "6 5" }).addTo(map);
for (const zone_m of data.no_fly_m) {
  L.polygon(zone_m.map(at), { color: "#b03a3a", weight: 1.5, fillOpacity: 0.3, interactive: false }).addTo(map);
}
const links = uavs.map((uav) => line([], { color: uav.colour, weight: 1, opacity: 0.5 }).addTo(map));
const trails = uavs.map((uav) => line([], { color: uav.colour, weight: 2, opacity: 0.75 }));
const tracks = L.layerGroup(trails);

function showWhileChecked(id, layer) {
  const update = () => {
    if (byId(id).checked) layer.addTo(map).eachLayer?.((each) => each.bringToBack());
    else layer.remove();
  };
  byId(id).addEventListener("change", update);
  update();
}
showWhileChecked("show-coverage", coverage);
showWhileChecked("show-tracks", tracks);
if (data.tiles) showWhileChecked("show-tiles", L.tileLayer(data.tiles.url, { maxNativeZoom: 18, maxZoom: 22 }));

const radius = Math.min(Math.max(60 / Math.sqrt(devices.names.length), 3), 6.5);
const dotStyle = { radius, color: "#4a515b", weight: radius / 7, fillOpacity: 1, bubblingMouseEvents: false };
const dots = devices.names.map((_, device) =>
  L.circleMarker(at(devicePosition(device)), dotStyle)
    .bindTooltip(() => describe(device), { direction: "top", offset: [0, -radius] })
    .on("click", () => choose(device)),
);
// The worst are drawn last, so that no other hides them.
[...dots.keys()].sort((a, b) => devices.overall_percent[b] - devices.overall_percent[a]).forEach((i) => dots[i].addTo(map));
const ring = L.circleMarker([0, 0], { radius: radius + 4, color: "#22272e", weight: 2, fill: false, interactive: false });
// In the pane under the markers, so that the label hides no UAV.
ring.bindTooltip("", { permanent: true, direction: "auto", offset: [radius + 4, 0], pane: "shadowPane" });
map.on("click", () => choose(null));

const marker = (position_m, icon, title) => L.marker(at(position_m), { icon: L.divIcon(icon), title, keyboard: false }).addTo(map);
marker(data.server_m, { className: "server", iconSize: [15, 15] }, "Server");
const fleetRows = [...byId("fleet").tBodies[0].rows];
const badges = uavs.map((uav, index) => {
  const html = fleetRows[index].querySelector(".uav").cloneNode(true);
  return marker(uav.position_m[0], { html, className: "", iconSize: [22, 22] }, `UAV ${index}`);
});

function drawDevices() {
  const percent = shownPercent();
  dots.forEach((dot, device) => {
    const [, fillColor] = data.grades.find(([least]) => percent[device] >= least);
    if (dot.options.fillColor !== fillColor) dot.setStyle({ fillColor });
    if (devices.position_m.length > 1) dot.setLatLng(at(devicePosition(device)));
  });
  if (chosen === null) ring.remove();
  else ring.setLatLng(dots[chosen].getLatLng()).addTo(map).setTooltipContent(describe(chosen));
}

function drawUav(uav, index) {
  const now = shownStep(), [cx, cy] = uav.position_m[now], here = at([cx, cy]), serving = uav.serving[now];
  const served = dots.filter((_, device) => serving && devices.uav[shownInterval()][device] === index);
  const first = step === null ? 0 : data.step_s.findIndex((time_s) => time_s >= data.step_s[now] - TRAIL_S);
  trails[index].setLatLngs(uav.position_m.slice(first, now + 1).map(at));
  trails[index].setStyle(step === null && data.duration_s > 300 ? { weight: 1, opacity: 0.45 } : { weight: 2, opacity: 0.75 });
  links[index].setLatLngs(step === null ? [] : served.map((dot) => [here, dot.getLatLng()]));
  badges[index].setLatLng(here).getElement().classList.toggle("out", !serving);
  setAttributes(reachDiscs[index], { cx, cy, r: uav.reach_m[now] });
  setAttributes(goodDiscs[index], { cx, cy, r: uav.good_m[now] });
  const texts = [`${uav.altitude_m[now]} m`, `${Math.round(uav.battery_percent[now])}%`, serving ? served.length : "off duty"];
  texts.forEach((text, column) => (fleetRows[index].cells[column + 1].textContent = text));
}

// The charts over time, and the slider under them.

const across = (time_s) => 1000 * Math.min(time_s / (data.step_s[lastStep] || 1), 1);
const edges = (interval) => [interval, interval + 1].map((edge) => across(edge * data.interval_s));

function stairs(percents) {
  return percents.map((percent, interval) => {
    const [left, right] = edges(interval), joined = percents[interval - 1] >= 0;
    return percent < 0 ? "" : `${joined ? "L" : "M"}${left} ${100 - percent}H${right}`;
  }).join("");
}

const deviceLine = svg("path", { class: "device" });
const cursors = [0, 1].map(() => svg("path", { class: "cursor" }));
byId("success-chart").append(
  svg("path", { class: "fleet", d: `${stairs(data.fleet_percent.map((percent) => Math.max(percent, 0)))}V100H0Z` }),
  deviceLine,
  svg("path", { d: stairs(data.fleet_percent), stroke: "#2c6aa5" }),
  cursors[0],
);
byId("battery-chart").append(
  ...uavs.map(({ colour, battery_percent }) => {
    const points = battery_percent.map((percent, index) => [across(data.step_s[index]), 100 - percent]);
    return svg("path", { d: `M${points.join(" ")}`, stroke: colour });
  }),
  cursors[1],
);
const TICKS_S = [0.04, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200];
const mostTicks = Math.max(byId("ticks").clientWidth / 100, 2);
const tick_s = TICKS_S.find((each) => data.duration_s / each <= mostTicks) ?? data.duration_s / 2;
for (let count = 0; count * tick_s <= data.duration_s * 1.000001; count++) {
  if (count * tick_s > data.step_s[lastStep] * 1.01) break;
  byId("ticks").append(setAttributes(element("span", clock(count * tick_s)), { style: `left: ${across(count * tick_s) / 10}%` }));
}

function show(newStep) {
  step = newStep;
  const whole = step === null, time_s = data.step_s[shownStep()], percent = data.fleet_percent[shownInterval()];
  const moment = whole ? "Whole run" : `At ${clock(time_s)}`;
  const remark = whole ? "UAVs as they end" : percent < 0 ? "no task" : `${percent}% on time`;
  byId("moment").replaceChildren(moment, element("small", remark));
  byId("time").value = step ?? 0;
  byId("time").ariaValueText = moment;
  byId("whole").disabled = whole;
  document.body.classList.toggle("replaying", !whole);
  coverageNow.style.display = whole ? "none" : "";
  coverageOverall.style.display = whole ? "" : "none";
  for (const cursor of cursors) cursor.setAttribute("d", whole ? "" : `M${across(time_s)} 0V100`);
  drawDevices();
  uavs.forEach(drawUav);
}

function pauseAt(newStep) {
  cancelAnimationFrame(playing);
  playing = null;
  byId("play").textContent = "Play";
  show(newStep);
}

function play() {
  const first = step === lastStep ? 0 : (step ?? 0), start_ms = performance.now();
  const advance = () => {
    const due = first + Math.floor((lastStep + 1) * (performance.now() - start_ms) / 1000 / PLAY_S);
    if (due >= lastStep) return pauseAt(lastStep);
    if (due !== step) show(due);
    playing = requestAnimationFrame(advance);
  };
  byId("play").textContent = "Pause";
  advance();
}

byId("play").addEventListener("click", () => (playing ? pauseAt(step) : play()));
byId("whole").addEventListener("click", () => pauseAt(null));
byId("time").addEventListener("input", (event) => pauseAt(event.target.valueAsNumber));
for (const chart of document.querySelectorAll(".chart svg")) {
  chart.addEventListener("click", (event) => {
    const { left, width } = chart.getBoundingClientRect();
    pauseAt(Math.round(lastStep * Math.min(Math.max((event.clientX - left) / width, 0), 1)));
  });
}

// The table of devices.

const body = byId("devices").tBodies[0], headings = [...byId("devices").tHead.rows[0].cells];
const rows = [...body.rows].sort((a, b) => a.dataset.device - b.dataset.device);
const collator = new Intl.Collator(undefined, { numeric: true });

function choose(device) {
  rows[chosen]?.classList.remove("chosen");
  chosen = device;
  rows[device]?.classList.add("chosen");
  deviceLine.setAttribute("d", stairs(devices.percent.map((each) => each[device] ?? -1)));
  byId("chosen").replaceChildren(element("bdi", devices.names[device] ?? ""));
  show(step);
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = "value" in rows[0].cells[heading.cellIndex].dataset;
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? cell.dataset.value : cell.textContent };
  });
  // Cells with no value go last, either way.
  keyed.sort((a, b) => !a.key - !b.key || sign * compare(a.key, b.key));
  body.replaceChildren();
  body.append(...keyed.map(({ row }) => row));
}

function goToRow(event) {
  const row = event.target.closest("tr");
  if (!row || (event.type === "keydown" && event.key !== "Enter")) return;
  choose(Number(row.dataset.device));
  map.panInside(dots[chosen].getLatLng());
  byId("map").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
for (const type of ["click", "keydown"]) body.addEventListener(type, goToRow);
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
byId("search").addEventListener("input", (event) => {
  const wanted = folded(event.target.value.trim());
  rows.forEach((row, device) => (row.hidden = !folded(devices.names[device]).includes(wanted)));
});

choose(chosen);

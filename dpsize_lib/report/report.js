"use strict";
const mechanismOf = new Map(Object.entries(JSON.parse(document.getElementById("variants").textContent)));
const corpus = document.getElementById("corpus");
const mechanism = document.getElementById("mechanism");
const datasets = [...corpus.options].map((option) => option.value);

// A cell's first node is its name; footnote marks follow it.
const nameIn = (cell) => cell?.firstChild?.textContent ?? "";
const otherCorpus = (name) => Boolean(corpus.value && name && datasets.includes(name) && name !== corpus.value);
const otherMechanism = (name) => Boolean(mechanism.value && name && name !== mechanism.value);

function filterTable(table) {
  const heads = [...table.tHead.rows[0].cells].map(nameIn);
  for (const row of table.rows) {
    const [dataset, variant] = ["Dataset", "Variant"].map((head) => nameIn(row.cells[heads.indexOf(head)]));
    row.hidden = otherCorpus(dataset) || otherMechanism(mechanismOf.get(variant));
    row.cells[Math.max(0, heads.indexOf("Variant"))].classList.add("row-name");
    heads.forEach((head, place) => (row.cells[place].hidden = otherMechanism(mechanismOf.get(head))));
  }
}

function drawChart(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  const traces = data.filter((trace) => !otherMechanism(trace.meta));
  const figure = chart.closest("figure");
  figure.hidden ||= Boolean(mechanism.value) && !traces.some((trace) => trace.meta);
  // A chart that is folded away has no width yet.
  return () => figure.hidden || chart.closest("details:not([open])") || Plotly.newPlot(chart, traces, layout, { responsive: true, displayModeBar: false });
}

function applyFilters() {
  for (const part of document.querySelectorAll("[data-dataset]")) part.hidden = otherCorpus(part.dataset.dataset);
  for (const part of document.querySelectorAll("[data-mechanism]")) part.hidden = otherMechanism(part.dataset.mechanism);
  document.getElementById("unfiltered").hidden = !mechanism.value;
  document.querySelectorAll("table").forEach(filterTable);
  // All are hidden or shown before any is drawn, since that decides their widths.
  [...document.querySelectorAll(".chart")].map(drawChart).forEach((draw) => draw());
}

document.getElementById("filters").addEventListener("change", applyFilters);
for (const fold of document.querySelectorAll(".fold")) {
  fold.addEventListener("toggle", () => [...fold.querySelectorAll(".chart")].map(drawChart).forEach((draw) => draw()));
}
applyFilters();

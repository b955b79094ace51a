"use strict";
// This script draws the charts, and hides what the filters for a corpus and a mechanism leave out.
const mechanismOf = new Map(Object.entries(JSON.parse(document.getElementById("variants").textContent)));
const corpusFilter = document.getElementById("corpus");
const mechanismFilter = document.getElementById("mechanism");
const datasets = [...corpusFilter.options].map((option) => option.value);

// Returns a cell's name, which is its first node. Footnote marks follow it.
function nameIn(cell) {
  return cell?.firstChild?.textContent ?? "";
}

function isOtherCorpus(name) {
  if (!corpusFilter.value || !name) return false;
  return datasets.includes(name) && name !== corpusFilter.value;
}

function isOtherMechanism(name) {
  if (!mechanismFilter.value || !name) return false;
  return name !== mechanismFilter.value;
}

// Hides a table's rows, and its columns that are headed by a variant, if the filters leave them out.
function filterTable(table) {
  const headings = [...table.tHead.rows[0].cells].map(nameIn);
  const datasetColumn = headings.indexOf("Dataset");
  const variantColumn = headings.indexOf("Variant");
  for (const row of table.rows) {
    const dataset = nameIn(row.cells[datasetColumn]);
    const variant = nameIn(row.cells[variantColumn]);
    row.hidden = isOtherCorpus(dataset) || isOtherMechanism(mechanismOf.get(variant));
    row.cells[Math.max(0, variantColumn)].classList.add("row-name");
    for (const [column, heading] of headings.entries()) {
      row.cells[column].hidden = isOtherMechanism(mechanismOf.get(heading));
    }
  }
}

// Returns a chart's layout, and those of its traces that the filter keeps. A trace's `meta` is its mechanism.
function filteredSpec(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  return { traces: data.filter((trace) => !isOtherMechanism(trace.meta)), layout };
}

// Draws the charts inside an element, and hides those that do not have the chosen mechanism.
function drawCharts(parent) {
  const charts = [...parent.querySelectorAll(".chart")];
  // All are hidden or shown before any is drawn, since that decides their widths.
  for (const chart of charts) {
    const lacksMechanism = mechanismFilter.value && !filteredSpec(chart).traces.some((trace) => trace.meta);
    if (lacksMechanism) chart.closest("figure").hidden = true;
  }
  for (const chart of charts) {
    // A chart that is folded away has no width yet.
    if (chart.closest("figure").hidden || chart.closest("details:not([open])")) continue;
    const { traces, layout } = filteredSpec(chart);
    Plotly.newPlot(chart, traces, layout, { responsive: true, displayModeBar: false });
  }
}

function applyFilters() {
  for (const part of document.querySelectorAll("[data-dataset]")) {
    part.hidden = isOtherCorpus(part.dataset.dataset);
  }
  for (const part of document.querySelectorAll("[data-mechanism]")) {
    part.hidden = isOtherMechanism(part.dataset.mechanism);
  }
  document.getElementById("unfiltered").hidden = !mechanismFilter.value;
  document.querySelectorAll("table").forEach(filterTable);
  drawCharts(document);
}

document.getElementById("filters").addEventListener("change", applyFilters);
for (const fold of document.querySelectorAll(".fold")) {
  fold.addEventListener("toggle", () => drawCharts(fold));
}
applyFilters();

// The rule of analysis/recommend.py and report/answer.py. A browser test holds the two together.
const rule = JSON.parse(document.getElementById("rule").textContent);
const limitForm = document.getElementById("limits");

function* misses(row, limits) {
  const { min_utility: utility, min_cosine: cosine } = limits;
  if (utility !== null && row.utility_low === null) yield [utility, "its utility was not measured, for want of a label"];
  else if (utility !== null && row.utility_low < utility) yield [utility - row.utility_low, `its utility may be below ${utility}%`];
  if (row.utility_low === null && row.cosine === null) yield [100, "nothing shows what it keeps, since it has neither a utility nor a cosine"];
  if (cosine !== null && (row.cosine === null || row.cosine < cosine)) {
    const found = row.cosine === null ? "was not measured" : `is ${row.cosine.toFixed(3)}, below ${cosine}`;
    yield [100 * (cosine - (row.cosine ?? 0)), `its cosine to the originals ${found}`];
  }
  for (const risk of rule.risks) {
    const of = (end) => row[risk.name + end];
    const given = limits[risk.limit];
    const most = given ?? risk.default;
    const said = (share) => `${risk.finding.replace("{}", share)}, and the limit is ${most}%`;
    if (given !== null && of("_high") === null) yield [100 - given, `${risk.subject} was not tried or not measured`];
    else if (most === null) continue;
    else if (of("_high") > most) yield [of("_high") - most, said(`${of("").toFixed(1)}% (up to ${of("_high").toFixed(1)}%)`)];
    else if (of("_group_shown") > most) yield [of("_group_shown") - most, `among texts of ${of("_group")}, ${said(`${of("_group_value").toFixed(1)}%`)}`];
  }
}

function judged(row, limits) {
  const found = [...misses(row, limits)];
  const unlinked = limits.max_linked !== null && !row.linkage_tried && row.linked_high !== null && row.linked_high <= limits.max_linked;
  const reasons = [
    row.barred,
    ...found.map(([, reason]) => reason),
    row.pending.length && `not tried yet: ${row.pending.join(", ")}`,
    unlinked && "linkage was not tried",
  ].filter(Boolean);
  return { ...row, reasons, shortfall: Math.round(1e6 * found.reduce((sum, [points]) => sum + points, 0)) };
}

function chosen(rows) {
  const byName = (a, b) => (a.variant < b.variant ? -1 : 1);
  const first = (some, order) => [...some].sort((a, b) => order(a, b) || byName(a, b))[0];
  const candidates = rows.filter((row) => !row.barred);
  const passing = rows.filter((row) => !row.reasons.length);
  if (!candidates.length) return ["none", first(rows, (a, b) => b.rows - a.rows), 0];
  if (!passing.length) return ["no", first(candidates, (a, b) => a.shortfall - b.shortfall || b.rows - a.rows), 0];
  const best = first(passing, (a, b) => b.tried - a.tried || b.rows - a.rows || (b.utility_low ?? b.cosine) - (a.utility_low ?? a.cosine));
  if (!best.tried) return ["untried", best, 0];
  if (rows.some((row) => row.rows > best.rows)) return ["only", best, best.rows];
  const own = rows.filter((row) => row.variant === best.variant);
  const failed = Math.max(...own.filter((row) => row.reasons.length).map((row) => row.rows));
  return ["yes", best, Math.min(...own.map((row) => row.rows).filter((size) => size > failed))];
}

function showAnswer(article, number, limits) {
  const rows = JSON.parse(article.querySelector("script").textContent).map((row) => judged(row, limits));
  const [kind, row, size] = chosen(rows);
  const headline = rule.headlines[kind].replace("{variant}", row.variant).replace("{rows}", size.toLocaleString("en-US"));
  for (const place of document.querySelectorAll(`[data-headline="${number}"]`)) place.textContent = headline;
  article.dataset.kind = kind;
  article.style.setProperty("--limit", `${limits.max_linked ?? limitForm.max_linked.placeholder}%`);
  const largest = rows.filter((one) => one.variant === row.variant).reduce((a, b) => (b.rows > a.rows ? b : a));
  const { reasons } = kind === "only" ? largest : row;
  article.querySelector(".why").textContent = reasons.length ? `Against ${row.variant}: ${reasons.join("; ")}.` : "";
  for (const note of article.querySelectorAll(".unlimited")) note.hidden = limits.max_attack !== null;
  for (const list of article.querySelectorAll("[data-part]")) {
    list.replaceChildren(...row[list.dataset.part].map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  }
  for (const line of article.querySelectorAll("[data-variant]")) {
    const one = rows.find((other) => other.variant === line.dataset.variant && other.rows === Number(line.dataset.rows));
    line.querySelector(".passes").textContent = (one.reasons.length ? "No" : "Yes") + (one.barred && `: ${one.barred}`);
    line.classList.toggle("described", one.variant === row.variant);
  }
  const flags = Object.entries(limits).map(([name, value]) => (value === null ? "" : ` --${name.replace("_", "-")} ${value}`));
  article.querySelector("[data-next]").textContent = row.variant + flags.join("");
  article.querySelector(".next").hidden = kind !== "yes";
}

function applyLimits() {
  if (!limitForm.reportValidity()) return;
  const limits = Object.fromEntries([...new FormData(limitForm)].map(([name, value]) => [name, value === "" ? null : Number(value)]));
  document.querySelectorAll(".answer").forEach((article, number) => showAnswer(article, number, limits));
}

limitForm.addEventListener("input", applyLimits);
limitForm.addEventListener("submit", (event) => event.preventDefault());
applyLimits();

"use strict";
// The criteria and all their sentences come from the package `verdict`. This script only holds their numbers
// against the limits that the reader types, and sorts the results. A browser test compares it with the package.
const ANSWERS = ["Yes", "Not known", "No"];
const [YES, NOT_KNOWN, NO] = ANSWERS;
const rank = (answer) => ANSWERS.indexOf(answer);

// Returns a criterion's answer as `Criterion.answer` does. NaN meets no limit.
function answerOf(criterion) {
  const meets = (number) => (criterion.is_minimum ? number >= criterion.limit : number <= criterion.limit);
  if (!Number.isNaN(criterion.value) && !Number.isNaN(criterion.limit) && !meets(criterion.value)) return NO;
  return meets(criterion.bound) ? YES : NOT_KNOWN;
}

// Returns a criterion's finding with its limit, as `Criterion.sentence` does.
function sentenceOf(criterion) {
  if (Number.isNaN(criterion.limit)) return criterion.finding;
  const limit = Number.isFinite(criterion.limit) ? Number(criterion.limit.toPrecision(4)) : "inf";
  return `${criterion.finding} ${criterion.rule.replace("{}", limit)}`.trim();
}

// A typed limit puts its own criteria in the place of the default ones.
function criteriaAt(variant, limits) {
  const isTyped = (criterion) => criterion.flag in limits;
  const typed = variant.flagged.filter(isTyped).map((criterion) => ({ ...criterion, limit: limits[criterion.flag] }));
  const titles = [...variant.criteria, ...typed].map((criterion) => criterion.title);
  const criteria = [...typed, ...variant.criteria.filter((criterion) => !isTyped(criterion))];
  return criteria.sort((first, second) => titles.indexOf(first.title) - titles.indexOf(second.title));
}

// Returns a variant with its answer, the worst criterion of each title, and the key that sorts the best first.
function judge(variant, limits) {
  const worst = new Map();
  for (const criterion of criteriaAt(variant, limits)) {
    const answer = answerOf(criterion);
    const earlier = worst.get(criterion.title);
    if (!earlier || rank(answer) > rank(earlier.answer)) worst.set(criterion.title, { ...criterion, answer });
  }
  const shown = [...worst.values()];
  const answer = ANSWERS[Math.max(...shown.map((criterion) => rank(criterion.answer)))];
  const privacy = shown.filter((criterion) => criterion.is_privacy).map((criterion) => criterion.answer);
  const brokenCount = privacy.filter((privacyAnswer) => privacyAnswer === NO).length;
  const isUncertain = brokenCount === 0 && privacy.includes(NOT_KNOWN);
  const tieBreak = brokenCount > 0 ? variant.riskOrder : variant.useOrder;
  const order = [rank(answer), variant.isControl, brokenCount, isUncertain, ...tieBreak];
  return { ...variant, shown, answer, order };
}

// Compares two verdicts by the first number in which their keys differ.
function byOrder(first, second) {
  const place = first.order.findIndex((number, index) => number !== second.order[index]);
  return place < 0 ? 0 : first.order[place] - second.order[place];
}

// Returns the number in a box, or NaN unless it is a plain decimal or "inf".
function typedNumber(text) {
  if (text === "inf") return Infinity;
  return /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : NaN;
}

// Returns the limits that are typed, and a sentence for each box that holds no valid one.
function readLimits(form) {
  const limits = {};
  const faults = [];
  for (const input of form.querySelectorAll("input")) {
    const flag = verdictData.flags[input.name];
    const text = input.value.trim();
    const number = typedNumber(text);
    const isValid = flag.ranges.some(([low, high]) => low <= number && number <= high);
    input.setAttribute("aria-invalid", String(Boolean(text) && !isValid));
    if (isValid) limits[input.name] = number;
    else if (text) faults.push(`"${flag.label}" takes ${flag.allowed}.`);
  }
  return { limits, faults };
}

function listItem(lead, text, answer) {
  const item = document.createElement("li");
  item.append(Object.assign(document.createElement("b"), { textContent: lead }), ` ${text}`);
  if (answer) item.dataset.answer = answer;
  return item;
}

function showHeadline(article, answer, headline) {
  article.dataset.answer = answer;
  for (const place of document.querySelectorAll(`[data-headline="${article.id}"]`)) place.textContent = headline;
}

// Returns the step for the first obstacle to privacy, and that for the first obstacle to use.
function nextSteps(verdict) {
  if (verdict.answer === YES) return [];
  const obstacles = verdict.shown.filter((criterion) => criterion.answer === verdict.answer);
  const steps = [];
  for (const isPrivacy of [true, false]) {
    const first = obstacles.find((criterion) => criterion.is_privacy === isPrivacy);
    if (first) steps.push(first.answer === NO ? first.step_if_no : first.step_if_not_known);
  }
  return steps;
}

function criterionItem(criterion) {
  const lead = `${criterion.title}: ${verdictData.outcomes[criterion.answer]}.`;
  return listItem(lead, sentenceOf(criterion), criterion.answer);
}

// Returns a variant's answer for the table of all variants, with the criteria that stand against it.
function shortAnswer(verdict) {
  if (verdict.answer === YES) return YES;
  const obstacles = verdict.shown.filter((criterion) => criterion.answer === verdict.answer);
  const titles = obstacles.map((criterion) => criterion.title.toLowerCase());
  return `${verdict.answer}: ${titles.join(", ")}`;
}

function showBest(article, best, limits) {
  showHeadline(article, best.answer, best.headlines[best.answer]);
  article.querySelector(".introduction").textContent = best.introduction;
  article.querySelector(".further").textContent = best.furtherRisks.join(" ");
  article.querySelector(".criteria").replaceChildren(...best.shown.map(criterionItem));
  article.querySelector(".steps").replaceChildren(...nextSteps(best).map((step) => listItem("Next:", step)));
  const options = Object.entries(limits).map(
    ([name, limit]) => ` ${verdictData.flags[name].option}=${Number.isFinite(limit) ? limit : "inf"}`,
  );
  article.querySelector(".next code").textContent = best.command + options.join("");
  article.querySelector(".next").hidden = best.answer !== YES || !best.command;
}

// Judges a dataset's variants at the limits in its form, and shows the result.
function showAnswer(article) {
  const { limits, faults } = readLimits(article.querySelector("form"));
  article.querySelector(".judged").hidden = faults.length > 0;
  if (faults.length) {
    showHeadline(article, "", `There is no answer until the limits are valid. ${faults.join(" ")}`);
    return;
  }
  const verdicts = verdictData.datasets[article.dataset.name].map((variant) => judge(variant, limits)).sort(byOrder);
  showBest(article, verdicts[0], limits);
  article.style.setProperty("--limit", `${limits.max_linked ?? verdictData.flags.max_linked.default}%`);
  for (const row of article.querySelectorAll("[data-variant]")) {
    const verdict = verdicts.find(({ name }) => name === row.dataset.variant);
    row.querySelector(".passes").textContent = shortAnswer(verdict);
    row.classList.toggle("described", verdict === verdicts[0]);
  }
}

// A browser may forbid storage. The limits then last until the page is closed or reloaded.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

for (const article of document.querySelectorAll(".answer")) {
  const form = article.querySelector("form");
  for (const input of form.querySelectorAll("input")) {
    const key = `${location.pathname} ${article.dataset.name} ${input.name}`;
    input.value = withStorage((storage) => storage.getItem(key)) ?? "";
    input.addEventListener("input", () => withStorage((storage) => storage.setItem(key, input.value)));
  }
  form.addEventListener("input", () => showAnswer(article));
  form.addEventListener("submit", (event) => event.preventDefault());
  showAnswer(article);
}

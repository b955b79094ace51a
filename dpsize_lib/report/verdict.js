"use strict";
// The criteria and all their sentences come from the package `verdict`. This script only holds their numbers
// against the limits that the reader types, and sorts the results. A browser test compares it with the package.
const ANSWERS = ["Yes", "Not known", "No"];
const [YES, NOT_KNOWN, NO] = ANSWERS;
const rank = (answer) => ANSWERS.indexOf(answer);

function answerOf(criterion) {
  const meets = (number) => (criterion.is_minimum ? number >= criterion.limit : number <= criterion.limit);
  if (!Number.isNaN(criterion.value) && !Number.isNaN(criterion.limit) && !meets(criterion.value)) return NO;
  return meets(criterion.bound) ? YES : NOT_KNOWN;
}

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
  const broken = privacy.filter((one) => one === NO).length;
  const order = [rank(answer), variant.isControl, broken, !broken && privacy.includes(NOT_KNOWN)];
  return { ...variant, shown, answer, order: [...order, ...(broken ? variant.riskOrder : variant.useOrder)] };
}

function byOrder(first, second) {
  const place = first.order.findIndex((number, index) => number !== second.order[index]);
  return place < 0 ? 0 : first.order[place] - second.order[place];
}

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

function showBest(article, best, limits) {
  showHeadline(article, best.answer, best.headlines[best.answer]);
  article.querySelector(".introduction").textContent = best.introduction;
  article.querySelector(".further").textContent = best.furtherRisks.join(" ");
  const lead = (one) => `${one.title}: ${verdictData.outcomes[one.answer]}.`;
  const criteria = best.shown.map((one) => listItem(lead(one), sentenceOf(one), one.answer));
  article.querySelector(".criteria").replaceChildren(...criteria);
  const obstacles = best.shown.filter((one) => one.answer === best.answer && one.answer !== YES);
  const firsts = [true, false].flatMap((isPrivacy) => obstacles.find((one) => one.is_privacy === isPrivacy) ?? []);
  const steps = firsts.map((one) => (one.answer === NO ? one.step_if_no : one.step_if_not_known));
  article.querySelector(".steps").replaceChildren(...steps.map((step) => listItem("Next:", step)));
  const options = Object.entries(limits).map(
    ([name, limit]) => ` ${verdictData.flags[name].option}=${Number.isFinite(limit) ? limit : "inf"}`,
  );
  article.querySelector(".next code").textContent = best.command + options.join("");
  article.querySelector(".next").hidden = best.answer !== YES || !best.command;
}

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
    const verdict = verdicts.find((one) => one.name === row.dataset.variant);
    const titles = verdict.shown.filter((one) => one.answer === verdict.answer).map((one) => one.title.toLowerCase());
    row.querySelector(".passes").textContent = verdict.answer === YES ? YES : `${verdict.answer}: ${titles.join(", ")}`;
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

// Searches, sorts and pages the rows. Text only ever enters the page as text.
"use strict";
const search = document.getElementById("search");
const collator = new Intl.Collator(undefined, { numeric: true });
const textOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const counted = (number) => number.toLocaleString("en");

function compare(one, other, direction) {
  if (one === "" || other === "") return (one === "") - (other === "");
  return direction * (Array.isArray(one) ? one[1] - other[1] : collator.compare(one, other));
}

function lineOf(cells, headings) {
  const line = document.createElement("tr");
  cells.forEach((cell, column) => {
    const place = line.insertCell();
    const [first, ...grounds] = textOf(cell).split("\n");
    place.dataset.key = headings[column].dataset.key;
    place.dataset.heading = headings[column].textContent;
    place.textContent = first;
    place.classList.toggle("short", place.dataset.key === "id" && first.length <= 20);
    for (const text of grounds) place.appendChild(document.createElement("small")).textContent = text;
  });
  return line;
}

for (const listing of document.querySelectorAll(".listing")) {
  const rows = JSON.parse(listing.querySelector("script").textContent).map((cells) => ({
    cells,
    text: cells.map(textOf).join("\n").toLowerCase(),
  }));
  const headings = [...listing.querySelectorAll("th")];
  const [previous, next] = listing.querySelectorAll("[data-step]");
  const size = listing.querySelector("select");
  let sorted = rows, matches = rows, start = 0;

  const draw = () => {
    const shown = matches.slice(start, start + Number(size.value));
    const body = document.createElement("tbody");
    for (const row of shown) body.append(lineOf(row.cells, headings));
    listing.querySelector("tbody").replaceWith(body);
    const end = start + shown.length;
    const matching = matches.length < rows.length ? ` that match, out of ${counted(rows.length)}` : "";
    listing.querySelector("[role=status]").textContent = shown.length
      ? `${counted(start + 1)} to ${counted(end)} of ${counted(matches.length)}${matching}`
      : "No row matches.";
    previous.disabled = start === 0;
    next.disabled = end === matches.length;
  };
  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    matches = sorted.filter((row) => row.text.includes(wanted));
    start = 0;
    const count = document.getElementById(`${listing.id}-count`);
    if (count) count.textContent = (wanted ? `${counted(matches.length)} of ` : "") + counted(rows.length);
    draw();
  };

  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const header of headings) header.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    sorted = [...rows].sort((one, other) => compare(one.cells[column], other.cells[column], direction));
    filter();
  }));
  for (const button of [previous, next]) {
    button.addEventListener("click", () => {
      start += button.dataset.step * size.value;
      draw();
    });
  }
  size.addEventListener("change", filter);
  search.addEventListener("input", filter);
  filter();
}

// A click on a heading sorts a table, and a long one gets a box that filters its rows.
const collator = new Intl.Collator(undefined, { numeric: true });
const leadingNumber = (text) => parseFloat(text.replace(/^</, "").replace("\u2212", "-"));

for (const figure of document.querySelectorAll("figure.table")) {
  const body = figure.querySelector("tbody");
  const headings = [...figure.querySelectorAll("th")];
  const rows = [...body.rows].map((element) => ({
    element,
    cells: [...element.cells].map((cell) => cell.textContent),
  }));

  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      // Numbers go from the largest down, then the other way, then back to the report's order.
      const isNumber = heading.classList.contains("n");
      const cycle = isNumber ? ["descending", "ascending"] : ["ascending", "descending"];
      const direction = cycle[cycle.indexOf(heading.getAttribute("aria-sort")) + 1];
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      const sorted = [...rows];
      if (direction) {
        heading.setAttribute("aria-sort", direction);
        const sign = direction === "ascending" ? 1 : -1;
        sorted.sort((a, b) => {
          const [x, y] = [a.cells[column], b.cells[column]];
          const blanks = (x === "\u2013") - (y === "\u2013");
          return blanks || sign * (leadingNumber(x) - leadingNumber(y) || collator.compare(x, y));
        });
      }
      body.classList.toggle("sorted", Boolean(direction));
      body.replaceChildren(...sorted.map((row) => row.element));
    }),
  );

  const filter = figure.querySelector(".filter");
  if (!filter) continue;
  filter.hidden = false;
  const titles = headings.map((heading) => heading.textContent.toLowerCase());
  const isText = headings.map((heading) => !heading.classList.contains("n"));
  const fits = (row, term) => {
    const [, title, sign, value] = term.match(/^([^=<>]+)([=<>])(.+)$/) ?? [];
    const column = sign ? titles.findIndex((own) => own.includes(title)) : -1;
    if (column < 0) return row.cells.some((cell, at) => isText[at] && cell.toLowerCase().includes(term));
    const cell = row.cells[column];
    if (sign === "=") return cell.toLowerCase() === value;
    return (sign === ">" ? 1 : -1) * (leadingNumber(cell) - leadingNumber(value)) > 0;
  };
  filter.querySelector("input").addEventListener("input", (event) => {
    const terms = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) row.element.hidden = !terms.every((term) => fits(row, term));
    const count = rows.filter((row) => !row.element.hidden).length;
    filter.querySelector("output").value = `${count} of ${rows.length} rows`;
  });
}

// Takes a command's HTML report apart. The page formats none of a result's figures itself.

/** `opening` precedes the first heading, each of `sections` starts with one, and `closing` is how to reproduce it. */
export function partsOf({ report }) {
  // Without the head and the scripts. The report has escaped all of a user's text.
  const markup = report.slice(report.indexOf("<body>"), report.indexOf("</main>"));
  const page = new DOMParser().parseFromString(markup, "text/html");
  const groups = [[]];
  for (const part of page.querySelectorAll("main > :not(noscript)")) {
    if (part.tagName === "H2") groups.push([]);
    groups.at(-1).push(part);
  }
  return {
    answer: page.querySelector("h1").textContent, isNegative: page.querySelector("header.negative") !== null,
    opening: groups[0], sections: groups.slice(1, -1), closing: groups.at(-1),
    tiles: [...page.querySelectorAll(".tiles > div")].map(({ children: [label, value, detail] }) =>
      ({ label: label.textContent, value: value.textContent, detail: detail.textContent })),
  };
}

export function replaceContent(section, parts) {
  for (const canvas of section.querySelectorAll("canvas")) Chart.getChart(canvas)?.destroy();
  // The height is held while the charts are sized, or the window would scroll.
  section.style.minHeight = `${section.offsetHeight}px`;
  section.replaceChildren(...parts);
  for (const table of section.querySelectorAll(".table")) table.tabIndex = 0;  // it may need scrolling
  drawCharts(section);
  section.style.minHeight = "";
}

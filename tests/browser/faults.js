// What a reader would find wrong with the page at its present width, by kind.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const overflows = (e) => e.scrollWidth > e.clientWidth + 2;
  const start = (e) => (e.querySelector("annotation") ?? e).textContent.trim().slice(0, 90);
  const meet = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;

  const coversItsFormula = (tag) =>
    [...tag.parentElement.querySelectorAll(":scope > .base")].some((base) =>
      meet(base.getBoundingClientRect(), tag.getBoundingClientRect()));

  // The pieces of `selector`'s text that match `pattern` and run over a line's end.
  const wrapped = (selector, pattern) => {
    const found = [], range = new Range();
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const node = texts.currentNode;
      if (!node.parentElement.matches(selector)) continue;
      for (const match of node.data.matchAll(pattern)) {
        range.setStart(node, match.index);
        range.setEnd(node, match.index + match[0].length);
        if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) found.push(match[0]);
      }
    }
    return found;
  };

  const box = (e) => e.getBoundingClientRect();
  const cued = (e) => getComputedStyle(e, "::before").content.includes("Scroll");
  const lineHeight = (e) => parseFloat(getComputedStyle(e).lineHeight);

  // Swiped to its end, a table must show its rows' names, and room for more beside them.
  const losesItsNames = (table) => {
    table.scrollLeft = table.scrollWidth;
    const name = box(table.querySelector("td, .row-name")), whole = box(table);
    table.scrollLeft = 0;
    return name.left < whole.left - 1 || name.width > 0.8 * whole.width;
  };

  // Where an element's text stops being drawn.
  const inkEnds = (e) => {
    const range = new Range();
    range.selectNodeContents(e);
    return getComputedStyle(e).overflowX === "hidden" ? box(e).right : box(range).right;
  };
  const reachesTheSearchIcon = (crumb) =>
    inkEnds(crumb) > box(document.querySelector(".quarto-secondary-nav .bi-search")).left;

  // Legends are set in 9 points. A slider's frames have 110 dots an inch, and other pictures 200.
  const legendPixels = (image) => {
    const dotsPerInch = image.closest(".explorer") ? 110 : 200;
    return (9 / 72) * dotsPerInch * (image.clientWidth / image.naturalWidth);
  };

  return {
    "the page is too wide": all("html").filter(overflows).map(() => "html"),
    "a number covers its formula": all(".katex-html > .tag").filter(coversItsFormula).map(start),
    "a formula is too wide": all(".math.display").filter(overflows).map(start),
    "output is cut off": all(".cell-output, .cell-output pre")
      .filter((e) => overflows(e) && !cued(e))
      .map(start),
    "printed columns wrap": [
      ...wrapped(".printed pre", /^.*\S  +\S.*$/gm),
      ...all(".printed .aligned").filter((e) => box(e).height > 1.5 * lineHeight(e)).map(start),
    ].slice(0, 2),
    "a table scrolls with no cue": all("main table").filter((e) => overflows(e) && !cued(e)).map(start),
    "a table loses its row names": all("main table, .printed pre").filter(overflows).filter(losesItsNames).map(start),
    "the top bar's title meets its icon": all(".quarto-secondary-nav .breadcrumb-item")
      .filter((e) => e.offsetParent && reachesTheSearchIcon(e))
      .map(start),
    "a word is broken": wrapped(":not(.katex *)", /[\p{L}\d_]{2,}/gu),
    "a picture's text is tiny": all("main img").filter((e) => legendPixels(e) < 7.5).map((e) => e.alt),
    "a picture is missing": all("img").filter((e) => !e.naturalWidth).map((e) => e.alt),
    "a picture has no description": all("main img").filter((e) => !e.alt.trim()).map((e) => e.src.slice(-40)),
  };
}

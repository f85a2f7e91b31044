project:
  type: website
  output-dir: _docs
  resources: ["katex/katex.min.js", "katex/katex.min.css", "katex/fonts/*.woff2"]

format:
  html:
    theme: [cosmo, site.scss]
    toc: true
    highlight-style: github
    html-math-method: {method: katex, url: /katex/}
    grid: {sidebar-width: 270px, body-width: 850px, margin-width: 200px}
    include-in-header:
      text: '<link rel="icon" href="data:,">'

website:
  title: tolerant_learning
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents: auto

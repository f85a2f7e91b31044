project:
  type: website
  output-dir: _docs
  resources: ["katex/katex.min.js", "katex/katex.min.css", "katex/fonts/*.woff2", "*.webp"]

filters: [readme.lua]

format:
  html:
    theme: [cosmo, site.scss]
    toc: true
    toc-depth: 4
    highlight-style: github
    html-math-method: {method: katex, url: /katex/}
    grid: {sidebar-width: 250px, body-width: 850px, margin-width: 260px}
    include-in-header: [_head.html, _search.html]

website:
  title: tolerant_learning
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - {text: Home, href: index.ipynb}
      - {section: Tutorials, contents: "tutorials/*.ipynb"}
      - {section: The band, contents: "band/*.ipynb"}
      - {section: Theory, contents: "theory/*.ipynb"}
      - {section: Stability, contents: "stability/*.ipynb"}
      - {section: Networks, contents: "network/*.ipynb"}
      - {section: The soft band, contents: "interval/*.ipynb"}
      - {section: The regressors, contents: "regression/*.ipynb"}
      - {section: Replications, contents: "papers/*.ipynb"}
      - {section: Reference, contents: "reference/*.ipynb"}
      - section: Appendix
        contents:
          - {section: Inputs and plumbing, contents: "numerics/0*.ipynb"}
          - {section: The band's solvers, contents: "numerics/[123]*.ipynb"}
          - {section: The automatic fit, contents: "numerics/4*.ipynb"}
          - {section: Classifiers, contents: "numerics/5*.ipynb"}
          - {section: The soft band's solver, contents: "numerics/6*.ipynb"}
          - {section: Inference, contents: "numerics/7*.ipynb"}
          - {section: Curves, contents: "numerics/8*.ipynb"}
          - {section: Toolkit, contents: "toolkit/*.ipynb"}

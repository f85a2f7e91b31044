project:
  type: website
  output-dir: _docs
  resources: ["katex/katex.min.js", "katex/katex.min.css", "katex/fonts/*.woff2"]

filters: [readme.lua]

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
    contents:
      - {text: Home, href: index.ipynb}
      - section: Tutorials
        contents:
          - tutorials/01_first_fit.ipynb
          - tutorials/02_rounded_readings.ipynb
          - tutorials/03_curves.ipynb
          - tutorials/04_stable_classifier.ipynb
      - section: The band
        contents:
          - band/01_loss.ipynb
          - band/02_problem.ipynb
          - band/03_program.ipynb
          - band/04_newton.ipynb
          - band/05_interior.ipynb
          - band/06_design.ipynb
          - band/07_wide.ipynb
          - band/08_sparse.ipynb
      - section: Theory
        contents:
          - theory/01_lemma.ipynb
          - theory/02_path.ipynb
          - theory/03_edges.ipynb
          - theory/04_ties.ipynb
          - theory/05_speed.ipynb
          - theory/06_tolerant_path.ipynb
          - theory/07_theorems.ipynb
          - theory/08_odds.ipynb
          - theory/09_variance.ipynb
      - section: The regressors
        contents:
          - regression/01_linear.ipynb
          - regression/02_selection.ipynb
          - regression/03_units.ipynb
          - regression/04_ridge.ipynb
          - regression/05_evidence.ipynb
          - regression/06_validation.ipynb
          - regression/07_intervals.ipynb
          - regression/08_auto.ipynb
          - regression/09_accuracy.ipynb
      - section: Stability
        contents:
          - stability/01_parzen.ipynb
          - stability/02_penalty.ipynb
          - stability/03_bandwidth.ipynb
          - stability/04_classifier.ipynb
          - stability/05_bandwidth_results.ipynb
          - stability/06_logistic.ipynb
          - stability/07_features.ipynb
      - section: Networks
        contents:
          - network/01_network.ipynb
          - network/02_label_noise.ipynb
      - section: Replications
        contents:
          - papers/00_overview.ipynb
          - papers/01_figure1.ipynb
          - papers/02_figure3.ipynb
          - papers/03_table1.ipynb
          - papers/04_figure4.ipynb
          - papers/05_table2.ipynb
          - papers/06_sweeps.ipynb
          - papers/10_vetrov_figure1.ipynb
          - papers/11_vetrov_figure2.ipynb
          - papers/12_vetrov_figure3.ipynb
          - papers/13_vetrov_lambda.ipynb
          - papers/20_errata.ipynb
      - section: Toolkit
        contents:
          - toolkit/01_datasets.ipynb
          - toolkit/02_plots.ipynb
          - toolkit/03_widgets.ipynb
      - section: Reference
        contents:
          - reference/01_api.ipynb
          - reference/02_symbols.ipynb
          - reference/03_performance.ipynb
          - reference/04_limits.ipynb
          - conventions.ipynb
          - reference/05_contributing.ipynb

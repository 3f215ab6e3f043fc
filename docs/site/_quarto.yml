# build.py writes the menus into sidebar.yml, from the pages that it finds.
project:
  type: website
  output-dir: _docs

website:
  title: taskprog
  page-navigation: true
  bread-crumbs: false

# Nothing here may load from the network: no web font, and MathML in place of MathJax.
format:
  html:
    theme: default
    css: site.css
    toc: true
    html-math-method: mathml
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-citations-implicit_figures-smart
    include-after-body: search.html
    code-summary: The package's code
    fig-responsive: true

metadata-files: [sidebar.yml]

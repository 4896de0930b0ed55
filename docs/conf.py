project = "torch-onto"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
myst_heading_anchors = 3
napoleon_custom_sections = ["Shapes"]
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False


def setup(app):
    # scikit-learn generates these methods, with links into its own manual.
    app.connect("autodoc-skip-member", lambda _, __, name, *___: name.endswith("_request") or None)

"""Sphinx's settings."""

project = "jaxteach"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["examples.css"]

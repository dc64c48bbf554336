"""Sphinx's settings for the manual as a site. docs/contributing.md gives the command that builds it.

The source folder is the whole repository, and not docs/. So a relative link to a tutorial, to the changelog or to the
README means the same on the site as it does in the repository.
"""

import hashlib
import os
import re
import shutil
from configparser import ConfigParser
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "site"

_setup = ConfigParser()
_setup.read(ROOT / "setup.cfg", encoding="utf-8")
project = "margins"
author = copyright = _setup["metadata"]["author"]
release = _setup["metadata"]["version"]

# The last one puts MathJax into the site, so that formulas are typeset without a network.
extensions = ["myst_nb", "sphinx_copybutton", "sphinx-mathjax-offline"]

root_doc = "docs/index"
include_patterns = ["docs/*.md", "tutorials/*.py", "README*.md", "CHANGELOG.md", "data/CREDITS.md"]
exclude_patterns = [".*", "build"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
smartquotes = False  # the reference quotes values such as "ovo", which must still be Python when they are copied

html_theme = "furo"
html_title = f"margins {release}"
html_static_path = ["site/static"]
html_css_files = ["margins.css"]
html_extra_path = ["site/index.html"]
copybutton_exclude = ".gp, .go"  # a command is copied without its prompt and its output
copybutton_selector = "div:not(.output, .highlight-text) > div.highlight > pre"


def package_digest() -> str:
    """A name that changes whenever the package's code or data do."""
    files = sorted([*ROOT.glob("margins/**/*.py"), *ROOT.glob("data/*.csv*")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


# A tutorial is run as a notebook. Its output is kept until its own code changes, or the package does.
nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_mode = "cache"
nb_execution_cache_path = str(BUILD / "cache" / package_digest())
nb_execution_in_temp = True
nb_execution_timeout = 600  # seconds for one cell
nb_execution_show_tb = True
nb_merge_streams = True
os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # any other would leave the pictures out

# The playground's widget needs a running Python, so the site shows its text instead.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]
nb_ipywidgets_js = {}


def offer_downloads(app: Sphinx, page: nodes.document) -> None:
    """Turn each link to a script that is not a tutorial, or to a folder, into a download. A folder is zipped.

    MyST does so for other files. It takes every script for a page, because the tutorials are scripts.
    """
    for link in list(page.findall(addnodes.pending_xref)):
        if link["refdomain"] == "doc":
            if link["reftarget"] in app.env.found_docs:
                continue
            target = ROOT / f"{link['reftarget']}.py"
        else:
            target = (Path(page["source"]).parent / link["reftarget"]).resolve()
        if target.is_dir():
            target = Path(shutil.make_archive(str(BUILD / "folders" / target.name), "zip", target.parent, target.name))
        if target.is_file():
            address = f"/{target.relative_to(ROOT).as_posix()}"
            link.replace_self(addnodes.download_reference("", "", *link.children, reftarget=address))


def name_readme(app: Sphinx, page: nodes.document) -> None:
    """Call a README by its file's name in search results, since its heading is the same as the front page's."""
    if app.env.docname.startswith("README"):
        page["title"] = app.env.docname


def drop_remote_styles(app: Sphinx, page: nodes.document, name: str) -> None:
    """Remove the link by which matplotlib's player for animations fetches its icons. margins.css stands in for it."""
    for output in page.findall(nodes.raw):
        output[:] = [nodes.Text(re.sub(r'<link rel="stylesheet"\s+href="https://[^>]*>', "", output.astext()))]


def drop_progress_bars(app: Sphinx, page: nodes.document, name: str) -> None:
    """Of what a cell wrote to standard error, keep the warnings. A page would show every state of a progress bar."""
    for output in list(page.findall(nodes.literal_block)):
        if "stderr" in output["classes"]:
            warnings = "\n".join(re.findall(r"\w*Warning: .*", output.astext()))
            if warnings:
                output.rawsource, output[:] = warnings, [nodes.Text(warnings)]
            else:
                output.parent.remove(output)


def setup(app: Sphinx) -> None:
    # Sphinx collects a page's downloads and its title at priority 500, so these two come before that.
    app.connect("doctree-read", offer_downloads, priority=400)
    app.connect("doctree-read", name_readme, priority=400)
    app.connect("doctree-resolved", drop_remote_styles)
    app.connect("doctree-resolved", drop_progress_bars)

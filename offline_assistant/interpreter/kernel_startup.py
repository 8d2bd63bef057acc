"""Runs inside each kernel before its first cell. It is sent as text, so it imports nothing of this package."""

import contextlib
import functools
import os
import resource
import sys
import warnings
from typing import Any

# For each table that needs them, the arguments with which pandas reads it rightly.
read_options: dict[str, dict[str, Any]] = {}
# Variables to set before the next cell, and the expression that each was last set from.
offered: dict[str, str] = {}
_loaded: dict[str, str] = {}


def prepare(shell: Any, memory_bytes: int, disk_bytes: int) -> None:
    shell.colors = "nocolor"
    shell.ast_node_interactivity = "last_expr_or_assign"
    shell.run_line_magic("matplotlib", "inline")
    import matplotlib.pyplot
    import numpy
    import pandas

    shell.user_ns.update(pd=pandas, np=numpy, plt=matplotlib.pyplot, math=__import__("math"))
    pandas.set_option("display.max_columns", 40, "display.width", 200, "display.max_rows", 60)
    pandas.read_csv = _with_known_options(pandas.read_csv)
    numpy.set_printoptions(legacy="1.25")  # `3`, not `np.int64(3)`.
    for category in (FutureWarning, DeprecationWarning):
        warnings.simplefilter("ignore", category)
    _add_cjk_font()
    shell.events.register("pre_run_cell", lambda _: _load_offered(shell.user_ns, pandas))
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, disk_bytes)
    if sys.platform == "linux":
        _limit(resource.RLIMIT_AS, memory_bytes)
    # The host does not read this pipe once the kernel is up, and a full one would block whoever writes to it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), getattr(sys.stderr, "_original_stdstream_copy", 2))


def _load_offered(variables: dict[str, Any], pandas: Any) -> None:
    while offered:
        name, expression = offered.popitem()
        if name not in variables or _loaded.get(name, expression) != expression:
            try:
                variables[name], _loaded[name] = eval(expression, {"pd": pandas, "tidy": tidy}), expression
            except Exception as error:
                print(f"{name} = {expression} failed: {error}")


def tidy(frame: Any, spellings: dict[int, str], has_gaps: bool, has_total: bool) -> Any:
    """`spellings` has the decimal mark or the date format of columns, or "padded", by their place."""
    import pandas

    frame = frame.dropna(how="all") if has_gaps else frame
    frame = frame.iloc[:-1] if has_total else frame
    frame = frame.rename(columns=lambda name: name.strip() if isinstance(name, str) else name).reset_index(drop=True)
    for at, spelling in spellings.items():
        if frame.dtypes.iloc[at].kind == "O" and spelling == "padded":
            frame.isetitem(at, frame.iloc[:, at].map(lambda value: value.strip() if isinstance(value, str) else value))
        elif frame.dtypes.iloc[at].kind == "O":
            text = frame.iloc[:, at].astype("string").str.normalize("NFKC").str.strip()
            with contextlib.suppress(ValueError):  # A value past the sample is neither, so the column stays text.
                if spelling in (".", ","):
                    bare = text.str.replace("[$€£¥円元 ,]" if spelling == "." else "[$€£¥円元 .]", "", regex=True)
                    frame.isetitem(at, pandas.to_numeric(bare.str.replace(",", ".").to_numpy(object, na_value=None)))
                else:
                    frame.isetitem(at, pandas.to_datetime(text, format=spelling))
    return frame


def _limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _with_known_options(read: Any) -> Any:
    """Small models often leave out the separator or encoding that they were shown, and would misread the file."""

    @functools.wraps(read)
    def read_csv(filepath_or_buffer: Any, *arguments: Any, **options: Any) -> Any:
        is_path = isinstance(filepath_or_buffer, str | os.PathLike)
        known = dict(read_options.get(os.path.abspath(filepath_or_buffer), {})) if is_path else {}
        for given, implied in (("delimiter", "sep"), ("header", "skiprows"), ("thousands", "decimal")):
            if given in options:
                known.pop(implied, None)
        return read(filepath_or_buffer, *arguments, **known | options)

    return read_csv


def _add_cjk_font() -> None:
    import matplotlib.font_manager
    import pymupdf

    fonts: Any = matplotlib.font_manager
    path = os.path.expanduser("~/cjk.ttf")
    with open(path, "wb") as file:
        file.write(pymupdf.Font("cjk").buffer)
    fonts.fontManager.addfont(path)
    fallback = fonts.FontProperties(fname=path).get_name()
    find_fonts = fonts.fontManager._find_fonts_by_props

    def with_fallback(properties: Any, *arguments: Any, **options: Any) -> Any:
        """Setting `font.family` would not do: styles reset it, and models set it to fonts that are not there."""
        properties = fonts.FontProperties._from_any(properties).copy()
        installed = {font.name for font in fonts.fontManager.ttflist}
        families = [name for name in properties.get_family() if name in installed | fonts.font_family_aliases]
        properties.set_family([*families, "DejaVu Sans", fallback])
        return find_fonts(properties, *arguments, **options)

    fonts.fontManager._find_fonts_by_props = with_fallback

"""Real tables as CSV files. Those that a model may know by heart have other column names."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import pandas as pd
import pymupdf
from vega_datasets import local_data

from benchmarks.common import DATA

# The table's name, the question, and the pandas expression that computes its answer.
Question = tuple[str, str, Callable[[Any], Any]]
_DOCUMENTS = DATA / "documents"


def _notices() -> pd.DataFrame:
    pages = pymupdf.open(_DOCUMENTS / "layoff_tables.pdf")
    grids = [found.extract() for page in pages for found in page.find_tables(use_layout=False)]
    names = ["notice_date", "effective_date", "received_date", "company", "city", "employees", "kind"]
    frame = pd.DataFrame([row for grid in grids for row in grid if len(row) == len(names)][1:], columns=names)
    for column in names[:3]:
        frame[column] = pd.to_datetime(frame[column].str.replace(" ", ""), format="%m/%d/%Y")
    return frame


def _renamed(frame: pd.DataFrame, **sources: str) -> pd.DataFrame:
    return pd.DataFrame({name: frame[source] for name, source in sources.items()})


_TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "notices.csv": _notices,
    "holidays.csv": lambda: pd.read_csv(
        _DOCUMENTS / "holidays_cp932.csv", encoding="cp932", header=0, names=["date", "holiday"]
    ),
    "guests.csv": lambda: _renamed(
        pd.read_csv(_DOCUMENTS / "titanic.csv").sample(600, random_state=1),
        deck_class="Pclass",
        gender="Sex",
        years="Age",
        price="Fare",
        room="Cabin",
        port="Embarked",
    ),
    "weather.csv": local_data.seattle_weather,
    "harvest.csv": local_data.barley,
    "vehicles.csv": lambda: _renamed(
        local_data.cars(),
        model="Name",
        economy="Miles_per_Gallon",
        cylinders="Cylinders",
        power="Horsepower",
        weight="Weight_in_lbs",
        launch_date="Year",
        region="Origin",
    ),
    "shares.csv": local_data.stocks,
    "airfields.csv": local_data.airports,
    "energy.csv": lambda: _renamed(
        local_data.iowa_electricity(), date="year", source="source", output="net_generation"
    ),
}


@cache
def table(name: str) -> bytes:
    return str(_TABLES[name]().to_csv(index=False)).encode()


def computed(question: Question) -> Any:
    frame = pd.read_csv(io.BytesIO(table(question[0])))
    return question[2](frame.assign(**{name: pd.to_datetime(frame[name]) for name in frame if "date" in name}))

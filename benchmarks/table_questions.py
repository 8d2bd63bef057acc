"""Model-written questions on real tables, each with the pandas expression that computes its answer."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import pandas as pd
import pymupdf

from benchmarks.common import DATA

Question = tuple[str, str, Callable[[Any], Any]]


@cache
def table(name: str) -> bytes:
    """Layoff notices from a PDF, Japan's holidays under English headers, and a passenger list under other names."""
    documents = DATA / "documents"
    if name == "notices.csv":
        pages = pymupdf.open(documents / "layoff_tables.pdf")
        rows = [
            row
            for page in pages
            for found in page.find_tables(use_layout=False)
            for row in found.extract()
            if len(row) == 7
        ]
        frame = pd.DataFrame(
            rows[1:], columns=["notice_date", "effective_date", "received_date", "company", "city", "employees", "kind"]
        )
        for column in frame.columns[:3]:
            frame[column] = pd.to_datetime(frame[column].str.replace(" ", ""), format="%m/%d/%Y")
    elif name == "holidays.csv":
        frame = pd.read_csv(documents / "holidays_cp932.csv", encoding="cp932", header=0, names=["date", "holiday"])
    else:
        names = {
            "Pclass": "deck_class",
            "Sex": "gender",
            "Age": "years",
            "Fare": "price",
            "Cabin": "room",
            "Embarked": "port",
        }
        frame = (
            pd.read_csv(documents / "titanic.csv")
            .sample(600, random_state=1)
            .rename(columns=names)[list(names.values())]
        )
    return str(frame.to_csv(index=False)).encode()


def computed(question: Question) -> Any:
    frame = pd.read_csv(io.BytesIO(table(question[0])))
    return question[2](frame.assign(**{name: pd.to_datetime(frame[name]) for name in frame if "date" in name}))


TUNING: list[Question] = [
    ("notices.csv", "How many notices are for San Jose?", lambda t: (t.city == "San Jose").sum()),
    (
        "notices.csv",
        "Which city lost the most employees in total?",
        lambda t: t.groupby("city").employees.sum().idxmax(),
    ),
    (
        "notices.csv",
        "How many notices were given in October 2015?",
        lambda t: (t.notice_date.dt.strftime("%Y-%m") == "2015-10").sum(),
    ),
    ("notices.csv", "What is the median number of employees per notice?", lambda t: t.employees.median()),
    ("notices.csv", "How many different cities are there?", lambda t: t.city.nunique()),
    ("holidays.csv", "How many holidays were there in 1999?", lambda t: (t.date.dt.year == 1999).sum()),
    ("holidays.csv", "How many of the holidays fall on a Monday?", lambda t: (t.date.dt.dayofweek == 0).sum()),
    ("guests.csv", "For how many guests is the room missing?", lambda t: t.room.isna().sum()),
    ("guests.csv", "What is the average price paid by women?", lambda t: t[t.gender == "female"].price.mean()),
    ("guests.csv", "How many men are in deck class 3?", lambda t: ((t.gender == "male") & (t.deck_class == 3)).sum()),
]
UNSEEN: list[Question] = [
    ("notices.csv", "How many employees are affected in total?", lambda t: t.employees.sum()),
    ("notices.csv", "How many notices affect more than 200 employees?", lambda t: (t.employees > 200).sum()),
    ("notices.csv", "Which company filed the most notices?", lambda t: t.company.value_counts().idxmax()),
    (
        "notices.csv",
        "How many employees were affected in San Diego?",
        lambda t: t[t.city == "San Diego"].employees.sum(),
    ),
    ("notices.csv", "Which company had the largest single notice?", lambda t: t.company[t.employees.idxmax()]),
    (
        "notices.csv",
        "How many notices are of the kind Closure Permanent?",
        lambda t: (t.kind == "Closure Permanent").sum(),
    ),
    ("notices.csv", "How many notices take effect in 2016?", lambda t: (t.effective_date.dt.year == 2016).sum()),
    (
        "notices.csv",
        "What is the average number of days from notice date to effective date?",
        lambda t: (t.effective_date - t.notice_date).dt.days.mean(),
    ),
    (
        "notices.csv",
        "Which kind has the highest average number of employees?",
        lambda t: t.groupby("kind").employees.mean().idxmax(),
    ),
    ("notices.csv", "How many notices were received in December?", lambda t: (t.received_date.dt.month == 12).sum()),
    ("holidays.csv", "How many holidays fall in May, over all years?", lambda t: (t.date.dt.month == 5).sum()),
    ("holidays.csv", "Which year has the most holidays?", lambda t: t.date.dt.year.value_counts().idxmax()),
    ("holidays.csv", "How many distinct holiday names are there?", lambda t: t.holiday.nunique()),
    ("holidays.csv", "How many holidays came before 1970?", lambda t: (t.date.dt.year < 1970).sum()),
    ("guests.csv", "How many guests have no value for years?", lambda t: t.years.isna().sum()),
    ("guests.csv", "What is the mean of years, leaving out missing values?", lambda t: t.years.mean()),
    ("guests.csv", "What is the median price in deck class 2?", lambda t: t[t.deck_class == 2].price.median()),
    (
        "guests.csv",
        "How many guests under 18 years boarded at port S?",
        lambda t: ((t.years < 18) & (t.port == "S")).sum(),
    ),
    ("guests.csv", "What percentage of guests have a room?", lambda t: 100 * t.room.notna().mean()),
    ("guests.csv", "What is the total price paid by guests from port Q?", lambda t: t[t.port == "Q"].price.sum()),
]

"""What one benchmark run found, and on what."""

import statistics
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from offline_assistant.errors import ProductError


class Result(BaseModel):
    measure: str
    setting: str
    unit: Literal["tokens/s", "ms", "MB"]
    values: Annotated[list[Annotated[float, Field(gt=0, allow_inf_nan=False)]], Field(min_length=1)]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """Half the range, as a share of the median."""
        return (max(self.values) - min(self.values)) / 2 / self.median

    def __str__(self) -> str:
        figure = f"{self.median:,.0f}" if self.median >= 100 else f"{self.median:.3g}"
        return figure + f" ±{self.spread:.0%}" * (len(self.values) > 1)


class Report(BaseModel):
    method: int = 1  # Raise it when a change makes figures incomparable with earlier ones.
    date: str
    hardware: dict[str, str]
    build: dict[str, str]
    model: dict[str, str]
    was_busy: bool
    results: list[Result]

    @classmethod
    def read(cls, path: Path) -> "Report":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise ProductError(f"{path} is not a report from `offline-assistant bench --json`.") from error

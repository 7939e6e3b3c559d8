"""What a triage bundle's manifest holds."""

from typing import Literal

from pydantic import Field

from bedside_runtime.bundle import Stored

type Language = Literal["en", "zh"]

ENCODER = "encoder"
EXTRA_RED_FLAGS = "red_flags.toml"
URGENCIES = ("emergency", "soon", "routine")
SCOPES = ("complaint", "not_medical", "other_language")


class Label(Stored):
    id: str
    names: dict[Language, str] = Field(default_factory=dict)
    sex: Literal["female", "male"] | None = None
    """Set if the label is impossible for the other sex."""
    min_age: float = 0
    max_age: float = 999
    """In years. The label is impossible outside these."""

    def name(self, language: Language) -> str:
        return self.names.get(language) or next(iter(self.names.values()), self.id)


class Head(Stored):
    labels: list[Label]
    temperature: float = 1
    ngram_weight: float = 0
    """How much of the n-gram model's score is added, after the temperature."""


class TriageConfig(Stored):
    languages: list[Language]
    heads: dict[str, Head]
    """By the encoder's output: "scope", and any of "department", "disease" and "urgency"."""
    min_complaint_chance: float = 0
    """Below this it abstains, even if the text is likelier a complaint than anything else."""

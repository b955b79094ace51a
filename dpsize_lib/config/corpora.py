"""Settings of the paper's corpora, which dpsize builds from their raw files."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from dpsize_lib.config.base import Count, Distinct, UserPath
from dpsize_lib.config.datasets import Dataset

Stars = Distinct[Annotated[int, Field(ge=1, le=5)]]


class CorpusDataset(Dataset):
    attribute: ClassVar[str | None] = None
    """What the attacker infers."""

    corpus: str
    path: UserPath | None = None
    """A local copy of the raw data, in place of the download."""
    person: Literal["row"] | None = None
    """'row' says that each row is someone else's. Unset, the attribute stands for the person."""
    max_malformed: Annotated[float, Field(ge=0, le=1)] = 0.01
    """The share of malformed records above which the job fails."""


class AgNews(CorpusDataset):
    corpus: Literal["ag_news"]


class Mnli(CorpusDataset):
    corpus: Literal["mnli"]


class ReviewCorpus(CorpusDataset):
    negative_stars: Stars = Field(default=[1, 2])
    positive_stars: Stars = Field(default=[5])
    """Reviews with stars in neither list are left out."""

    @model_validator(mode="after")
    def _check_stars_differ(self) -> Self:
        if set(self.negative_stars) & set(self.positive_stars):
            raise ValueError("'negative_stars' and 'positive_stars' overlap")
        return self

    def sentiment(self, stars: float) -> str | None:
        """Return the class of a review with so many stars, or None if it is left out."""
        if stars in self.negative_stars:
            return "negative"
        if stars in self.positive_stars:
            return "positive"
        return None


class Trustpilot(ReviewCorpus):
    attribute: ClassVar[str] = "gender"

    corpus: Literal["trustpilot"]
    url: str | None = None
    """A mirror of the zip file."""

    @model_validator(mode="after")
    def _check_single_source(self) -> Self:
        if self.url and self.path:
            raise ValueError("give 'path' or 'url', not both")
        return self


class Yelp(ReviewCorpus):
    attribute: ClassVar[str] = "author"

    corpus: Literal["yelp"]
    top_users: Count = 50
    """Keep the users with the most reviews, whatever their stars."""


class Twitter(CorpusDataset):
    attribute: ClassVar[str] = "author"

    corpus: Literal["twitter"]
    top_users: Count = 1000
    """Keep the users with the most English tweets."""
    tweets_per_user: Count = 1001
    vader: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The threshold of the three sentiment classes."""


CorpusSettings = Annotated[AgNews | Mnli | Trustpilot | Yelp | Twitter, Field(discriminator="corpus")]

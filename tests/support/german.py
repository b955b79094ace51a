"""German sentences on two topics, put together from model-written parts."""

from itertools import product

import pandas as pd

_TOPICS = {
    "essen": (
        ["Die Suppe", "Der Kuchen", "Das Brot", "Der Braten", "Der Salat", "Das Gemüse"],
        ["schmeckte wunderbar", "war leider versalzen", "kam frisch aus der Küche", "wurde kalt serviert"],
    ),
    "reisen": (
        ["Der Zug", "Das Flugzeug", "Der Bus", "Die Fähre", "Die Straßenbahn", "Das Taxi"],
        ["hatte große Verspätung", "fuhr pünktlich ab", "war völlig überfüllt", "kam zu früh am Ziel an"],
    ),
}


def sentences(*endings):
    rows = [
        (f"{thing} {event}, {ending}.", topic)
        for topic, parts in _TOPICS.items()
        for thing, event, ending in product(*parts, endings)
    ]
    return pd.DataFrame(rows, columns=["text", "topic"])

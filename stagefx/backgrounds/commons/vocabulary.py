"""The English word lists from which searches are built and their results filtered."""


def _create_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _create_word_set("""
    a about above across after against along among an and are around as at be before behind below beneath
    beside between but by during for from he her his i in inside into is it its like me my near of off on onto
    or our out over s she some that the their them then there these they this through to toward towards under
    up upon very was we were when where which while who with within you your
    backdrop background image photo picture scene
""")

SCENERY_SUBJECTS = _create_word_set("""
    arch aurora backwater bamboo bay beach blossom bridge canyon carving castle cathedral cave city cliff
    cloud coast colonnade corridor courtyard desert dune ember embroidery field fire firework fjord flame
    flower forest fort galaxy garden ghat glacier gopuram grass harbour hill ice island jali kolam lagoon
    lake lamp landscape lantern lava leaves lightning lights lotus mandala maple marsh meadow moon mosque
    mountain nebula orchard paddy palace palm pillar pond rainbow rainforest rangoli river road rock rose
    ruin sand savanna sea shore sky skyline star stepwell stream street temple terrace textile tile tree
    valley village volcano water waterfall wave
""")
"""Nouns that name the subject of a view or a pattern."""

SCENERY_CONDITIONS = _create_word_set("""
    autumn fog mist monsoon moonlight night rain snow storm sun sunrise sunset winter
""")
"""Nouns that name its light, weather or season."""

SYNONYMS = {
    word: replacement
    for replacement, words in {
        "autumn": "autumnal",
        "cloud": "cloudy",
        "fire": "blazing burning fiery",
        "fog": "foggy",
        "forest": "grove woodland woods",
        "mist": "misty",
        "moonlight": "moonlit",
        "night": "midnight nocturnal",
        "rain": "raining rainy",
        "rainforest": "jungle",
        "river": "riverbank riverside",
        "sea": "ocean seaside",
        "snow": "snowy",
        "stars": "starlit starry",
        "storm": "stormy tempest thunderstorm",
        "sunrise": "dawn daybreak morning",
        "sunset": "dusk evening sundown twilight",
    }.items()
    for word in words.split()
}
"""The word that photographs are usually titled and categorised with, for each of its synonyms."""

SCENERY_BY_MOOD = {
    mood: tuple(scenery.split())
    for scenery, moods in {
        "blossom trees": "love romance romantic tender tenderness",
        "flower meadow": "celebration happiness happy joy joyful playful",
        "fog lake": "grief loneliness lonely longing loss sad sadness sorrow",
        "forest fog": "dread fear mysterious mystery",
        "lake reflection": "calm peace peaceful serene serenity stillness",
        "mountain sunrise": "courage heroic hope triumph valour",
        "night sky stars": "awe dream wonder",
        "storm clouds": "anger angry battle fury rage war",
        "temple corridor": "devotion devotional prayer sacred",
    }.items()
    for mood in moods.split()
}
"""The search for a theme that names a mood and no scenery. The mood's own word finds faces and statues."""

EXCLUDED_SUBJECTS = _create_word_set("""
    map diagram chart scan scanned manuscript document newspaper book postcard stamp banknote coin poster
    logo screenshot signboard plaque drawing engraving lithograph painting illustration collage montage
    portrait selfie people men women boy girl children crowd tourists dancer actor actress singer politician
    nude nudity specimen herbarium satellite equirectangular photosphere
    automobile aircraft locomotive
""")
"""Words of a title or a category that indicate something other than scenery."""

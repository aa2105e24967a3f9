"""The scenery families, with the descriptions by which one is chosen for a theme."""

from collections.abc import Callable
from dataclasses import dataclass

from stagefx.backgrounds.scenery.color_scheme import Mood
from stagefx.backgrounds.scenery.drawing.scene import Scene
from stagefx.backgrounds.scenery.families import (
    arches,
    beams,
    blossom,
    city,
    clouds,
    dunes,
    embers,
    forest,
    ink,
    kolam,
    lotus_pond,
    mandala,
    mountains,
    night_sky,
    oil_lamps,
    rain,
    river,
    sea,
    snow_peaks,
    temple,
    textile,
)


@dataclass(frozen=True)
class SceneryFamily:
    """A kind of scene, which varies by seed, palette and mood."""

    draw_scene: Callable[[Scene], None]
    descriptions: tuple[str, ...]
    """Captions in plain English, for a text and image model."""
    moods: tuple[Mood, ...] = tuple(Mood)
    """The moods that suit it. It can be drawn in any other too."""


SCENERY_FAMILIES = {
    "mountains": SceneryFamily(
        mountains.draw_scene,
        (
            "layers of misty mountains",
            "hills and a valley with pine forests",
            "a calm, vast mountain landscape",
        ),
    ),
    "snow_peaks": SceneryFamily(
        snow_peaks.draw_scene,
        (
            "snowy Himalayan peaks above the clouds",
            "Mount Kailash, the abode of Shiva",
            "snow and ice in winter",
        ),
    ),
    "dunes": SceneryFamily(
        dunes.draw_scene,
        ("sand dunes in a desert", "a dry, empty land under the sun", "a lonely journey across the sands"),
    ),
    "river": SceneryFamily(
        river.draw_scene,
        (
            "a calm river with a boat and palm trees",
            "mist on the banks of the Ganges or the Yamuna",
            "a peaceful lake with reflections",
        ),
    ),
    "sea": SceneryFamily(
        sea.draw_scene,
        (
            "the open sea with waves",
            "sunlight or moonlight glittering on the ocean",
            "the horizon seen from the shore",
        ),
    ),
    "forest": SceneryFamily(
        forest.draw_scene,
        (
            "a misty forest with rays of light",
            "tall trees in a deep jungle",
            "an enchanted grove with fireflies",
        ),
    ),
    "night_sky": SceneryFamily(
        night_sky.draw_scene,
        ("a night sky full of stars", "the Milky Way", "the cosmos and outer space"),
        (Mood.NIGHT,),
    ),
    "clouds": SceneryFamily(
        clouds.draw_scene,
        ("the sun above a sea of clouds", "heaven, with rays of light in the sky", "flying over soft clouds"),
    ),
    "rain": SceneryFamily(
        rain.draw_scene,
        (
            "monsoon rain falling on water",
            "a storm with dark clouds over palm trees",
            "a sad, rainy landscape",
        ),
        (Mood.DAY, Mood.NIGHT),
    ),
    "lotus_pond": SceneryFamily(
        lotus_pond.draw_scene,
        (
            "lotus flowers on a pond",
            "water lilies and green leaves in a garden",
            "a serene lake with flowers in bloom",
        ),
    ),
    "blossom": SceneryFamily(
        blossom.draw_scene,
        (
            "branches of cherry blossom before the full moon",
            "flowering trees in spring",
            "falling petals in a romantic garden",
        ),
        (Mood.NIGHT, Mood.DAWN, Mood.DUSK),
    ),
    "temple": SceneryFamily(
        temple.draw_scene,
        (
            "the towers of an Indian Hindu temple",
            "an ancient temple reflected in water",
            "a sacred town of prayer and pilgrimage",
        ),
        (Mood.DUSK, Mood.DAWN, Mood.NIGHT),
    ),
    "arches": SceneryFamily(
        arches.draw_scene,
        ("carved arches and pillars of a palace", "a Mughal royal court", "a temple hall with stone columns"),
        (Mood.DUSK, Mood.DAWN, Mood.NIGHT),
    ),
    "city": SceneryFamily(
        city.draw_scene,
        ("a city skyline with lit windows", "modern skyscrapers by the water", "urban life and city lights"),
        (Mood.NIGHT, Mood.DUSK, Mood.DAWN),
    ),
    "oil_lamps": SceneryFamily(
        oil_lamps.draw_scene,
        (
            "hanging brass oil lamps",
            "rows of diyas at Diwali, the festival of lights",
            "candle flames for prayer and devotion",
        ),
        (Mood.DUSK, Mood.NIGHT),
    ),
    "embers": SceneryFamily(
        embers.draw_scene,
        (
            "fire with flames and rising sparks",
            "glowing embers and smoke",
            "the blaze of anger, battle and destruction",
        ),
        (Mood.DUSK, Mood.NIGHT),
    ),
    "kolam": SceneryFamily(
        kolam.draw_scene,
        (
            "a white kolam drawn around dots",
            "a rangoli pattern on the floor",
            "a traditional decoration for a festival",
        ),
        (Mood.DUSK, Mood.NIGHT),
    ),
    "mandala": SceneryFamily(
        mandala.draw_scene,
        ("an ornate golden mandala", "a circular pattern of lotus petals", "sacred geometry for meditation"),
        (Mood.NIGHT, Mood.DUSK),
    ),
    "textile": SceneryFamily(
        textile.draw_scene,
        (
            "draped silk with a gold border",
            "the woven fabric of a wedding sari",
            "a rich cloth curtain with folds",
        ),
        (Mood.DUSK, Mood.NIGHT),
    ),
    "ink": SceneryFamily(
        ink.draw_scene,
        (
            "ink swirling in water",
            "abstract flowing veils of coloured smoke",
            "the wind, a breath or a dream",
        ),
        (Mood.NIGHT, Mood.DUSK, Mood.DAY),
    ),
    "beams": SceneryFamily(
        beams.draw_scene,
        ("beams of stage light in haze", "spotlights at a concert", "an energetic party in a night club"),
        (Mood.NIGHT, Mood.DUSK),
    ),
}

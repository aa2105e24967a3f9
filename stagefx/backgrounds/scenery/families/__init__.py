"""One module for each scenery family, with a `draw_scene` function that `catalog` lists.

The numbers in these modules are the drawing itself: lengths in image heights, and tones from 0 to 1.
"""

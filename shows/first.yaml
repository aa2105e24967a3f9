# A first show, which needs only a camera. Stand back until it sees all of you, arm it, and take each pose:
#   warrior  feet wide, one knee bent, arms straight out to the sides
#   tree     on one leg, the other foot against it, hands together overhead
#   star     feet wide, arms up and apart
# starter.poses was taught from the demo's drawn dancer. Poses taught from your own photos are surer.
name: First show
camera: 0
poses: starter.poses
backgrounds: backgrounds/
projector: {window: 1280x720, fade: 2s}

cues:
  - number: 1
    label: Dawn
    when: {pose: warrior}
    do: {background: dawn}
  - number: 2
    label: The sea
    when: {pose: tree}
    do:
      - {background: sea, transition: iris}
      - {effect: trails}
  - number: 3
    label: The temple
    when: {pose: star}
    do:
      - {background: temple, motion: zoom_in}
      - {effect: particles, colour: gold}
  - number: 4
    label: The end, on GO
    do:
      - {effect: none}
      - {background: black, fade: 4s}

# Two dancers, zones and a sequence, with their joints streamed to TouchDesigner or Max.
name: Duet
poses: starter.poses
backgrounds: backgrounds/
vision: {performers: 2}

zones:
  left: [0, 0, 0.5, 1]  # of the camera's picture

outputs:
  visuals: {type: osc, host: 127.0.0.1, port: 9000}

stream: {to: visuals, joints: [left_wrist, right_wrist]}

cues:
  - number: 1
    label: The dancer on the left begins
    when: {pose: warrior, zone: left}
    do:
      - {background: dawn}
      - {effect: spot, performer: 1}
  - number: 2
    label: Together
    when: {pose: tree, who: everyone}
    do:
      - {background: sea}
      - {effect: none}
  - number: 3
    label: The second dancer answers
    when: {sequence: [star, warrior], who: performer 2}
    do:
      - {background: temple}
      - {to: visuals, osc: /finale, args: [1]}

controls:
  - {name: energy, follow: energy, drive: {projector: particles}, after_cue: 2}

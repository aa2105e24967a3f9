# A dancer with no operator and no desk: stagefx works the lamps itself, over sACN.
name: Alone
poses: starter.poses
backgrounds: backgrounds/
arm_countdown: 10s  # time to walk from the laptop to the stage

outputs:
  rig:
    type: sacn
    host: 127.0.0.1  # your DMX node's address
    fixtures:
      left: {address: 1, channels: rgb}
      right: {address: 4, channels: rgb}
      front: {address: 7}
      tell: {address: 8}

cue_light: {to: rig, fixture: tell}  # a small lamp that only the dancer can see

cues:
  - number: 1
    label: Dawn
    when: {pose: warrior, hold: 600ms}
    do:
      - {background: next, fade: 3s}
      - {to: rig, fixture: [left, right], colour: background, level: 80%, fade: 3s}
  - number: 2
    label: The sea
    when: {pose: tree}
    missed: {then: fire, after: 2:00}  # nobody is there to press GO
    do:
      - {background: next}
      - {to: rig, fixture: left, colour: background, fade: 2s}
      - {to: rig, fixture: right, colour: background 2, fade: 2s}
  - number: 3
    label: Finale
    when: {pose: star}
    follow: 8s
    do:
      - {background: next}
      - {to: rig, fixture: [left, right], colour: gold, level: 100%}
  - number: 4
    label: Fade out
    do:
      - {background: black, fade: 5s}
      - {to: rig, fixture: [left, right, front], level: 0, fade: 5s}

controls:
  - name: hands raise the front light
    follow: height
    input: [0.4, 0.9]
    range: [0.3, 1]
    drive: {to: rig, fixture: front}
    after_cue: 1
    until_cue: 4

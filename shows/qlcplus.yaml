# Poses control QLC+, the free lighting desk. Open qlcplus.qxw in it and switch to Operate mode.
name: QLC+
poses: starter.poses

outputs:
  desk: {type: qlcplus, host: 127.0.0.1, feedback_port: 9000}

cues:
  - number: 1
    label: Dawn
    when: {pose: warrior}
    do:
      - {to: desk, cue: 1}
      - {to: desk, fader: 1, level: 60%}
  - number: 2
    label: Sea
    when: {pose: tree}
    do:
      - {to: desk, cue: 2}
      - {to: desk, go: true}
  - number: 3
    label: Temple
    when: {pose: star}
    do:
      - {to: desk, cue: 3}
      - {to: desk, stop: true}

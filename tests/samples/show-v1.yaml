# Every section of version 1. Later versions must go on opening this file as it is.
version: 1
name: Varṇam
camera: 0
poses: [body.poses, hands.poses]
backgrounds: backgrounds/
latency_budget: 33ms
stale_after: 250ms
go_guard: 500ms
arm_countdown: 5s
vision: {performers: 2, stage: [0.1, 0, 0.9, 1], exclude: [[0.3, 0, 0.7, 0.4]]}
projector: {display: 2, preshow: dawn, fade: 2s}
outputs:
  desk: {type: eos, host: 127.0.0.1}
  sound: {type: osc, host: 127.0.0.1, port: 9000}
  rig:
    type: sacn
    host: 127.0.0.1
    fixtures:
      wash: {address: 1, channels: rgb}
      lamp: {address: 4}
remote: {port: 9500, midi: {port: pedal}}
zones:
  left: [0, 0, 0.4, 1]
cues:
  - number: 1.10
    label: "Sunrise, slowly"
    when: {pose: warrior, hold: 400ms}
    do:
      - {to: desk, cue: 010}
      - {background: next, fade: 1:30}
      - {to: rig, fixture: wash, colour: "#ff8800", level: 80%}
      - {music: varnam.wav}
  - number: 2
    when: {pose: tree, mudra: pataka, who: everyone, zone: left}
    listen: {since: music, after: 0:30, until: 2:00}
    missed: alert
    pre_wait: 1s
    follow: 3s
  - number: 3
    do: [{effect: trails}, {wait: 2s}, {music: stop, fade: 4s}]
triggers:
  - name: chime
    when: {sequence: [tree, warrior]}
    cooldown: 500ms
    until_cue: 3
    do:
      - {to: sound, osc: /chime, args: [1, 0.5, soft]}
controls:
  - {name: lift, follow: height, drive: {to: desk, fader: 1}}
stream: {to: sound}
cue_light: {to: rig, fixture: lamp}
blackout: {start: {to: desk, macro: 1}, end: {to: desk, macro: 2}}

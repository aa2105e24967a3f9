# In a theatre: lights on an Eos, sound in QLab, and a stage manager with a remote.
# It runs without them too, and shows each as down.
name: Theatre
poses: starter.poses
backgrounds: backgrounds/
projector: {preshow: temple, closing: dawn}

outputs:
  lights: {type: eos, host: 127.0.0.1}  # the desk's address
  sound: {type: qlab, host: 127.0.0.1, passcode: 1234}

remote: {port: 9500}  # add `allow: [a tablet's address]` to take GO from the network

blackout:
  start: {to: lights, macro: 1}
  end: {to: lights, macro: 2}

cues:
  - number: 1
    label: House out, on GO
    do:
      - {to: lights, cue: 1}
      - {background: black}
  - number: 2
    label: Sunrise
    when: {pose: warrior}
    missed: {then: alert, after: 1:30}
    do:
      - {to: lights, cue: 2}
      - {to: sound, cue: 10}
      - {background: dawn, fade: 4s}
  - number: 2.5
    label: Storm
    when: {pose: tree}
    listen: {after: 1s}
    do:
      - {to: lights, cue: 2.5}
      - {wait: 800ms}  # thunder after the lightning
      - {to: sound, cue: 11}
      - {background: sea}
  - number: 3
    label: Bows, on GO
    do: {to: lights, cue: 3}

triggers:
  - name: bell
    when: {pose: star, hold: 200ms}
    cooldown: 2s
    after_cue: 2
    until_cue: 3  # so that the curtain call rings nothing
    do: {to: sound, cue: bell}

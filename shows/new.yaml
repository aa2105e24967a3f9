# yaml-language-server: $schema=show.schema.json
# Edit this by hand or in `stagefx studio`, which keeps your comments. `stagefx check` finds mistakes.
# Paths are relative to this file.

name: New show
camera: 0  # a camera's number, a video file or a stream's URL

poses:  # files from the studio or `stagefx teach`, like [varnam.poses]

backgrounds:  # a set from the studio or `stagefx recommend`, like backgrounds/

outputs:  # desks and other receivers, by names of your choosing
  # desk: {type: eos, host: 127.0.0.1}
  # sound: {type: osc, host: 127.0.0.1, port: 9000}

cues:  # in order; only the cue on standby listens, and one with no `when` waits for GO
  - number: 1
    label: Opening
  # - number: 2
  #   label: Sunrise
  #   when: {choreography: varnam, at: 1:23.4}  # or a pose, like {pose: warrior}
  #   do:
  #     - {to: desk, cue: 5}
  #     - {background: next, fade: 2s}

triggers:  # in any order; each fires whenever its pose is entered
  # - name: chime
  #   when: {pose: tree}
  #   do:
  #     - {to: sound, osc: /chime}

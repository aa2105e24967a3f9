# `stagefx demo` runs this, having taught the dance, painted the pictures and given the desk a free port.
name: One day
poses: [dance.poses, star.poses]
latency_budget: 100ms  # generous, since this machine also draws the dancer

projector:
  window: 1280x720
  seen_by_camera: [[0.1, 0.0625], [0.9, 0.0625], [0.9, 0.875], [0.1, 0.875]]
  preshow: night.jpg
  fade: 1.6s
  motion: drift

outputs:
  desk: {type: osc, host: 127.0.0.1, port: 9000, ping: /ping}

cues:
  - number: 1
    label: Sunrise
    when: {choreography: day, at: 3.4s}
    do:
      - {to: desk, osc: /cue/fire, args: [1]}
      - {background: sunrise.jpg, transition: iris}
      - {effect: particles, size: 0.8}
  - number: 2
    label: Forest
    when: {choreography: day, at: 8s}
    do:
      - {to: desk, osc: /cue/fire, args: [2]}
      - {background: forest.jpg, transition: dissolve}
      - {effect: particles, level: 0}
      - {effect: spot, size: 0.45}
  - number: 3
    label: Desert
    when: {choreography: day, at: 12.9s}
    do:
      - {to: desk, osc: /cue/fire, args: [3]}
      - {background: dunes.jpg, transition: wipe}
      - {effect: spot, level: 0}
      - {effect: silhouette, size: 1, colour: "#fff0b0"}
  - number: 4
    label: Sea
    when: {choreography: day, at: 16.7s}
    do:
      - {to: desk, osc: /cue/fire, args: [4]}
      - {background: sea.jpg}
      - {effect: silhouette, level: 0}
      - {effect: trails, size: 0.8}
  - number: 5
    label: Aurora
    when: {choreography: day, at: 21.4s}
    do:
      - {to: desk, osc: /cue/fire, args: [5]}
      - {background: aurora.jpg, transition: dissolve}
      - {effect: trails, size: 0.9, colour: "#ff6ad5"}
      - {effect: particles, size: 0.9}
  - number: 6
    label: Night
    when: {pose: star, choreography: day, at: 27.5s}  # this pose, and only here
    do:
      - {to: desk, osc: /cue/fire, args: [6]}
      - {background: preshow, transition: dip}
      - {effect: none, fade: 3s}

controls:
  - name: arms
    follow: height
    input: [0.35, 0.9]
    range: [0.35, 1]
    drive: {to: desk, osc: /master}

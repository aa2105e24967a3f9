name: Sample
poses: body.poses
stale_after: 5s
outputs:
  desk: {type: osc, host: 127.0.0.1, port: 9}
cues:
  - {number: 1, label: Opening}
  - {number: 1.10, label: Sunrise, when: {pose: warrior, hold: 400ms}, do: {to: desk, osc: /sunrise}, follow: 100ms}
  - {number: 2}
  - {number: 3, when: {pose: star}, missed: {then: skip, after: 500ms}}
  - {number: 4, when: {pose: tree}}
  - {number: 5, when: {pose: warrior}}
triggers:
  - {name: chime, when: {pose: warrior, hold: 0ms}}
  - {name: gong, when: {pose: warrior, hold: 2500ms}}

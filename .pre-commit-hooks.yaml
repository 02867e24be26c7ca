- id: pm-rules
  name: project memory's rules
  description: Fails if the commit breaks a rule that has a check. It needs pm on the PATH.
  entry: pm impact --staged --strict
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

# Made up, for the format's sake.
labels:
  - { task: borrow, trial: 1, criterion: polite, label: pass, note: Brief but kind. }
  - { task: too-long, trial: 1, criterion: polite, label: pass }
  - { task: too-long, trial: 2, criterion: polite, label: fail }
  - { task: taken-meanwhile, trial: 2, criterion: polite, label: fail }

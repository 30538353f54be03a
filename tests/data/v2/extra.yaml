name: gear
entries:
- comment: Sword
  keys: [sword]
  content: It is sharp.
  extra:
    requires: level 5
    character: Mira
    condition: mint

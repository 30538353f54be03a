- name: The inn brings the dragon
  chat: Is there an inn?
  fires: [Sleeping Dragon Inn, Dragon]
  does_not_fire: [King]

- name: The dragon rests once she has been sticky
  chat:
  - A dragon!
  - It circles.
  - I hide.
  - It passes.
  - Is the dragon gone?
  does_not_fire: [Dragon]

- name: The tunnel opens at stage 3, with the key
  chat: I go down to the cellar.
  scene:
    variables: {stage: 3, inventory: [key]}
  fires: [Smugglers' tunnel]

- name: The tunnel
  chat: [Hello., {role: assistant, content: Well met.}, The cellar.]
  scene: {variables: {stage: 3, inventory: [key]}}
  fires: [Tunnel]
  does_not_fire: [Inn]

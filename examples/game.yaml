name: harbour
dialect: standard
entries:
  - comment: Lighthouse
    keys: [lighthouse]
    content: The tower has been dark since midwinter.

  - comment: Hodd's secret
    keys: [lamp, smuggling]
    content: Hodd doused the light himself, to hide his brandy boats.
    character_filter: {names: [Hodd]}
    exact: true
    sticky: 4

  - comment: What Sister Ash saw
    keys: [lamp]
    content: Sister Ash saw a stout man on the tower's stair that night.
    character_filter: {names: [Sister Ash]}
    exact: true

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

  - comment: On the quay
    keys: [quay]
    group: place
    until_replaced: true
    content: The party stands among the nets, by the water.

  - comment: In the chapel
    keys: [chapel]
    group: place
    until_replaced: true
    content: The party is indoors, among the candles.

  - comment: Trapdoor
    keys: [trapdoor]
    when: '"key" in inventory'
    content: The iron key turns, and steps lead down.

  - comment: Temper
    keys: [liar]
    content: >-
      {{.insults += 1}}{{if .insults > 1}}{{char}} has had enough of this.{{else}}{{char}} lets it
      pass.{{/if}}

# Saltmere, a harbour town with a dragon problem. Between them, its entries use every feature.
name: saltmere
description: A small fantasy world, written as an example of every kind of entry.
dialect: standard
entries:
# Always on.
- comment: Setting
  constant: true
  prevent_recursion: true
  order: 10
  content: Saltmere is a harbour town on a cold northern coast. Magic is rare and always has a price.
- comment: Narration
  position: an_top
  ignore_budget: true
  prevent_recursion: true
  content: |-
    @@activate
    Narrate in the second person, and never decide what {{user}} does.

# Lore that brings in lore: the inn names the dragon, and the dragon names her lair.
- comment: Sleeping Dragon Inn
  keys: [inn, tavern]
  content: >-
    The inn on the quay rents warm beds and serves eel pie and dark ale. Marta Quill runs it, and
    its sign shows the dragon asleep.
- comment: Marta Quill
  keys: [Marta, innkeeper]
  position: after
  content: Marta Quill is a widowed landlady who hears every rumour and sells the good ones for a coin.
- comment: Dragon
  keys: [dragon, wyrm, Vesrith]
  sticky: 2
  cooldown: 4
  content: >-
    Vesrith is a huge red dragon, a winged and scaled reptile that breathes fire. She sleeps in the
    Cinder Caves.
- comment: Cinder Caves
  keys: [Cinder Caves, lair]
  content: >-
    The Cinder Caves are hot tunnels under the volcano, heaped with stolen gold. The Ember Crown
    lies at the bottom.
- comment: Ember Crown
  keys: [Ember Crown]
  delay_until_recursion: true
  content: The Ember Crown is a circlet that never cools. Whoever wears it cannot tell a lie.
- comment: Crown's curse
  keys: [circlet]
  delay_until_recursion: 2
  prevent_recursion: true
  content: Each of its last three wearers burned to death within a year.
- comment: Town overview
  keys: [Saltmere, the town]
  prevent_recursion: true
  content: >-
    Visitors come for the inn, the lighthouse, the fish market and the Tide Temple, and stay clear
    of the Blackfen.

# Secondary keys, in all four logics.
- comment: King
  keys: [king]
  secondary_keys: [chess, checkmate]
  selective_logic: not_any
  content: >-
    King Aldric rules the realm from a throne far inland. He is old and ill, and Captain Rhoswen
    enforces his laws.
- comment: Dragon's weakness
  keys: [dragon, Vesrith]
  secondary_keys: [kill, slay, fight]
  selective_logic: and_any
  position: at_depth
  depth: 1
  content: One scale is missing under her left wing. An arrow of starsteel could pierce it.
- comment: Midnight cargo
  keys: [harbour, docks]
  secondary_keys: [midnight, lantern]
  selective_logic: and_all
  content: A green lantern at midnight tells the Grey Gulls that the coast is clear.
- comment: Ferry
  keys: [ferry]
  secondary_keys: [winter, ice]
  selective_logic: not_all
  content: A flat boat carries passengers across the bay to Gannet Isle twice a day, for two coppers.

# People and places.
- comment: Captain Rhoswen
  keys: [Rhoswen, the watch]
  position: after
  content: Captain Rhoswen commands the town guards. She arrests thieves herself and takes no bribes.
- comment: Grey Gulls
  keys: [Grey Gulls, smugglers]
  content: The Grey Gulls are a gang who run untaxed brandy and other contraband past the customs house.
- comment: Lighthouse
  keys: [lighthouse]
  content: >-
    A white tower on the cliff shines a beacon to guide ships past the rocks. Old Tobin tends the
    lamp.
- comment: Old Tobin
  keys: [Tobin]
  position: after
  content: Old Tobin is a deaf, retired sailor. He alone survived the wreck of the Merry Widow.
- comment: Merry Widow
  keys: [Merry Widow, ghost ship]
  content: The Merry Widow sank forty years ago. Her drowned crew still sail her, as phantoms, on dark nights.
- comment: Tide Temple
  keys: [temple, priestess]
  content: In the Tide Temple people pray to the sea goddess, Ysolde, and leave offerings of salt.
- comment: Ysolde
  keys: [Ysolde]
  content: Ysolde is the deity of the ocean. She takes one life a year, and spares those who carry a pearl.
- comment: Blackfen
  keys: [Blackfen, marsh]
  content: The Blackfen is a swamp of sucking mud and leeches south of the walls. Mother Nettle lives in it.
- comment: Mother Nettle
  keys: [Nettle, witch]
  position: after
  content: Mother Nettle is an old woman who brews potions and lifts curses. She is paid in memories.
- comment: Fish market
  keys: [market]
  exclude_recursion: true
  content: At dawn, stalls on the square buy and sell herring, crabs and oysters. Everyone haggles.
- comment: Starsteel
  keys: ['/star[- ]?steel/i']
  content: Starsteel is metal from a fallen meteor. Only the blacksmith Hodd can forge it into weapons.
- comment: Hodd
  keys: [Hodd, blacksmith]
  position: after
  content: Hodd is a one-armed smith who mends armour and sharpens swords at his anvil by the gate.

# Case, parts of words, and what the user said as against what anyone said.
- comment: The Salt
  keys: [SALT]
  case_sensitive: true
  content: SALT is the Society of Ancient Lore and Tides, a club of scholars with a library of old books.
- comment: Rune magic
  keys: [rune]
  match_whole_words: false
  scan_depth: 6
  content: Spells are cast by carving symbols in whalebone. Each one costs the caster a night's sleep.
- comment: Theft
  keys: ['/\x01{{user}}:[^\x01]*?\b(steal|pickpocket)/i']
  position: at_depth
  depth: 0
  content: '{{user}} rolled {{roll::1d20}} to go unseen, and needs 12.{{hidden_key:the watch}}'

# One kind of weather at a time, and it lasts a while.
- {comment: Sunshine, keys: [weather, sky], group: weather, group_weight: 50, sticky: 4, position: an_bottom,
   content: 'The day is bright and still, with a warm sun.'}
- {comment: Rain, keys: [weather, sky], group: weather, group_weight: 120, sticky: 4, position: an_bottom,
   content: 'A cold rain blows in from the {{random::north::west}}.'}
- {comment: Snow, keys: [weather, sky], group: weather, group_weight: 30, sticky: 4, position: an_bottom,
   content: 'Snow is falling, and the rigging is frozen stiff.'}
- {comment: Storm, keys: [storm, thunder], group: weather, group_override: true, position: an_bottom,
   content: 'A gale is raging, with lightning and huge waves. No boat leaves port.'}

# The drink that fits best wins.
- {comment: Ale, keys: [drink, beer, pint], group: drinks, use_group_scoring: true,
   content: 'The local brew is black and bitter, and costs a copper a mug.'}
- {comment: Wine, keys: [drink, wine, bottle], group: drinks, use_group_scoring: true,
   content: 'Red wine comes from southern vineyards, and only the rich can afford it.'}

# Chance and timing.
- comment: Cutpurse
  keys: [crowd]
  probability: 30
  cooldown: 10
  position: at_depth
  depth: 2
  role: user
  content: (A child bumps into me and runs off with my purse.)
- comment: Plague
  keys: [plague, fever]
  delay: 6
  priority: 500
  content: A sickness is spreading among the poor. It begins with a cough and grey spots on the skin.

# Examples of speech, and an outlet that the prompt places by itself.
- comment: Sailors' speech
  keys: [sailors, deckhand]
  position: em_top
  exclude_recursion: true
  content: Seafarers speak in short, blunt sentences, as the examples do.
- comment: Oaths
  keys: [swear, oath]
  position: em_bottom
  content: People here swear "by salt and {{pick::bone::brine}}". A promise made so is binding.
- comment: Bounty
  keys: [bounty, quest]
  position: outlet
  outlet_name: quest
  content: '{{setvar::reward::500 crowns}}The mayor offers {{getvar::reward}} to whoever finds his missing daughter.'

# The scene and the kind of generation.
- comment: Outsider
  keys: [foreigner]
  match_persona_description: true
  match_character_description: true
  match_scenario: true
  content: Locals distrust strangers from abroad, and charge them double.
- comment: Mira's secret
  keys: [secret]
  character_filter: {names: [Mira]}
  position: after
  content: '{{char}} is the heir to the throne, and hides it.'
- comment: Carry on
  constant: true
  triggers: [continue]
  position: at_depth
  depth: 0
  content: Continue from the last word, without repeating anything.
- comment: Festival
  keys: [festival]
  content: |-
    @@depth 2
    @@exclude_keys funeral
    At midsummer everyone dances round bonfires on the beach and floats candles out to sea.
- comment: Selkies
  vectorized: true
  content: Some of the seals in the bay can shed their skins and walk ashore as human beings.
- comment: Old bridge
  keys: [bridge]
  enabled: false
  content: The bridge was washed away last spring.

# The state of the world.
- comment: Smugglers' tunnel
  keys: [cellar]
  when: stage >= 3 and "key" in inventory
  content: Behind the last barrel, a tunnel runs down to the shore.
- comment: At the ropewalk
  keys: [ropewalk]
  group: place
  until_replaced: true
  content: The party is at the ropewalk, a long shed that smells of tar.
- comment: At the salt pans
  keys: [salt pans]
  group: place
  until_replaced: true
  content: The party is out on the salt pans, in the glare.
- comment: Wishing well
  keys: [wishing well]
  content: 'Old coins glint in the black water under the mossy stones. {{.wishes += 1}}{{if .wishes > 2}}The well has fallen silent.{{else}}The well whispers back.{{/if}}'

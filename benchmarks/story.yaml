# A story in the world of examples/saltmere.yaml, written for the benchmark by a model. Each topic
# has what is said of it, in order, with the fact that the scripted learner writes for that, and
# its keys. A model that had not seen the questions chose those, under the learner's instruction.
# `few_keys` stand for a learner that gives only the obvious one or two.
- title: Ada's home
  few_keys: [home, house]
  versions:
  - - I live in the attic over the chandler's shop.
    - Ada lives in the attic over the chandler's shop.
    - [home, house, live, attic, chandler, shop, room, lodgings, garret, upstairs]
  - - We moved to a cottage by the dunes today.
    - Ada moved to a cottage by the dunes.
    - [home, house, live, cottage, dunes, moved, lodgings, dwelling, beach]
  - - "The cottage flooded, so we have taken the old mill."
    - Ada has taken the old mill after the cottage flooded.
    - [home, house, live, mill, cottage, flood, flooded, moved, lodgings, dwelling]
  questions: ["Where do I live?", "I head home for the night.", "Which way is my place from here?"]
- title: Old Tobin's fate
  few_keys: [Tobin]
  amends: Old Tobin
  versions:
  - - They pulled Tobin out of the weir this morning. He is dead.
    - Old Tobin drowned at the weir.
    - [Tobin, drowned, weir, dead, death, died, fate, drowning, river]
  questions: ["Is Tobin around?", "How is that deaf old sailor doing?", "Who survived the Merry Widow?"]
- title: Ada's horse
  few_keys: [horse]
  versions:
  - - My horse is a grey mare called Thimble.
    - Ada's horse is a grey mare called Thimble.
    - [horse, mare, Thimble, grey, mount, steed, ride, saddle, stable]
  - - I traded Thimble for a mule named Parson.
    - Ada traded Thimble for a mule named Parson.
    - [horse, mule, Parson, Thimble, mount, ride, traded, mare, saddle, stable]
  questions: ["I saddle my horse.", "What do I ride these days?", "Where is Thimble?"]
- title: Ada's work
  few_keys: [job, work]
  versions:
  - - I earn my keep mending nets.
    - Ada earns her keep mending nets.
    - [work, job, nets, mending, living, earn, trade, occupation, wages, keep]
  - - The customs house has hired me as a clerk.
    - Ada is a clerk at the customs house.
    - [work, job, clerk, customs, office, living, earn, occupation, wages, employer]
  - - They sacked me. I gut herring now.
    - Ada was sacked and now guts herring.
    - [work, job, herring, gutting, fish, sacked, fired, customs, occupation, wages]
  questions: ["What is my job?", "How do I earn my money?", "Time to go to work."]
- title: Owner of the inn
  few_keys: [inn, landlord]
  amends: Sleeping Dragon Inn
  versions:
  - - Marta has sold the inn to a man named Corvin.
    - Marta Quill sold the Sleeping Dragon Inn to Corvin.
    - [inn, tavern, owner, innkeeper, landlord, Marta, Quill, Corvin, Dragon, sold]
  questions: ["Who runs the tavern?", "I ask the innkeeper for a room.", "Does Marta still pour the ale?"]
- title: Ada's weapon
  few_keys: [weapon, sword]
  versions:
  - - I carry my father's sword.
    - Ada carries her father's sword.
    - [weapon, sword, blade, father, armed, fight, attack, draw, heirloom]
  - - The blade snapped on the rocks. I bought a crossbow.
    - Ada's sword broke and she bought a crossbow.
    - [weapon, crossbow, sword, blade, broken, bolts, shoot, armed, fight, attack]
  questions: ["I draw my weapon.", "What am I carrying to fight with?", "I reach for my sword."]
- title: The ferry service
  few_keys: [ferry]
  amends: Ferry
  versions:
  - - The ferry now costs five coppers.
    - The ferry costs five coppers.
    - [ferry, fare, cost, price, coppers, boat, crossing, passage, ferryman, toll]
  - - The ferry sank in the gale. Nobody crosses now.
    - The ferry sank in the gale and nobody crosses the bay.
    - [ferry, sank, gale, storm, bay, boat, cross, crossing, passage, wreck]
  questions: ["When does the ferry leave?", "How much is the crossing to Gannet Isle?", "Can I get a boat across the bay?"]
- title: Ada and Bram
  few_keys: [Bram]
  versions:
  - - Bram and I are engaged.
    - Ada is engaged to Bram.
    - [Bram, engaged, engagement, betrothed, fiancé, marry, wedding, marriage, love]
  - - I gave Bram his ring back. It is over.
    - Ada broke off her engagement to Bram.
    - [Bram, engagement, engaged, betrothed, fiancé, breakup, ex, marry, wedding, love]
  - - Wenna asked and I said yes. We marry in spring.
    - Ada will marry Wenna in spring and is done with Bram.
    - [Wenna, Bram, marry, wedding, spring, engaged, betrothed, fiancée, bride, love]
  questions: ["Am I engaged?", "Who am I going to marry?", "I run into Bram."]
- title: Captain of the guards
  few_keys: [guards, captain]
  amends: Captain Rhoswen
  versions:
  - - Rhoswen was dismissed. Sergeant Pike leads the watch.
    - Rhoswen was dismissed and Sergeant Pike leads the guards.
    - [captain, guards, guard, watch, Rhoswen, Pike, sergeant, dismissed, commander, leader]
  questions: ["Who commands the town watch?", "I report the theft to Rhoswen.", "Fetch the guards!"]
- title: Ada's debt
  few_keys: [debt, Osric]
  versions:
  - - I owe Osric forty crowns.
    - Ada owes Osric forty crowns.
    - [debt, owe, owes, Osric, crowns, money, loan, forty, pay, creditor]
  - - I paid off half. Twenty to go.
    - Ada has paid half of her debt to Osric. Twenty crowns are left.
    - [debt, owe, Osric, crowns, money, loan, twenty, paid, pay, half]
  - - That was the last coin. We are square.
    - Ada has repaid Osric in full.
    - [debt, owe, Osric, crowns, money, loan, repaid, paid, pay, settled]
  questions: ["How much do I owe?", "Osric knocks at the door.", "Am I still in debt?"]
- title: Ada's leg
  few_keys: [leg, injury]
  versions:
  - - I fell on the cliff path and broke my leg.
    - Ada broke her leg on the cliff path.
    - [leg, broken, injury, hurt, cliff, walk, limp, fracture, wound, fall]
  - - The splint is off and I can walk again.
    - Ada has healed and can walk again.
    - [leg, healed, walk, injury, recovered, health, limp, broken, hurt, run]
  questions: ["How is my leg?", "Can I walk to the caves?", "Am I still hurt?"]
- title: The chest's hiding place
  few_keys: [chest]
  versions:
  - - I hid the chest under the boathouse floor.
    - Ada hid the chest under the boathouse floor.
    - [chest, hidden, hid, hide, boathouse, floor, stash, treasure, box, floorboards]
  - - Too risky. I buried it in the churchyard instead.
    - Ada buried the chest in the churchyard.
    - [chest, buried, churchyard, graveyard, hidden, hide, dig, stash, treasure, box]
  questions: ["Where did I hide the chest?", "I go to fetch the chest.", "Is anything left under the boathouse?"]

name: harbour
entries:
- comment: Tunnel
  keys: [cellar]
  exact: true
  when: stage >= 3 and "key" in inventory
  content: A tunnel runs to the quay.
- comment: Docks
  keys: [docks]
  group: place
  until_replaced: true
  content: The party is at the docks.
- comment: Inn
  keys: [inn]
  group: place
  until_replaced: true
  content: The party is at the inn.
- comment: Well
  keys: [well]
  hidden_keys: [dragon]
  content: '{{incvar::wishes}} wishes.'
- comment: Dragon
  keys: [dragon]
  sticky: 4
  content: She breathes fire.
- comment: Sum
  keys: [/sum/, 'a, b']
  literal: true
  content: =SUM({{user}})

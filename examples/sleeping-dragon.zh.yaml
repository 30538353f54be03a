name: 霧港
description: 一個小小的中文範例世界。
dialect: standard
entries:
- comment: 睡龍酒館
  keys: [睡龍酒館, 酒館]
  content: 睡龍酒館在碼頭邊，供應熱湯、麥酒和客房。老闆娘阿蘭在後院養了一條寵物龍。
- comment: 龍
  keys: [龍]
  sticky: 2
  cooldown: 2
  content: 龍是長著翅膀與鱗片的巨大爬蟲，會噴火。野生的都住在赤焰洞。
- comment: 赤焰洞
  keys: [赤焰洞, 巢穴]
  content: 赤焰洞是火山底下的灼熱洞穴，裡面堆滿黃金和寶石。
- comment: 阿蘭
  keys: [阿蘭, 老闆娘]
  position: after
  content: 阿蘭是消息最靈通的寡婦，什麼傳聞都知道，一枚銅板就肯說。
- comment: 國王
  keys: [國王]
  secondary_keys: [棋局, 下棋]
  selective_logic: not_any
  content: 國王統治這個國家已經四十年，如今年老多病，朝政都交給鐵衛隊。
- comment: 鐵衛隊
  keys: [鐵衛隊]
  content: 鐵衛隊是穿黑色盔甲的士兵，負責巡邏街道、逮捕犯人。
- comment: 燈塔
  keys: [燈塔]
  content: 懸崖上的白色高塔在夜裡發光，指引船隻避開礁石。看守它的是老周。
- comment: 老周
  keys: [老周]
  position: after
  content: 老周是耳聾的退休水手，四十年前的船難只有他一個人生還。
- comment: 黑沼
  keys: [黑沼, 沼澤]
  content: 黑沼是城南一片滿是爛泥和水蛭的濕地，蕁麻婆婆就住在那裡。
- comment: 蕁麻婆婆
  keys: [蕁麻婆婆, 女巫]
  position: after
  content: 蕁麻婆婆會熬魔法藥水、解除詛咒。她不收錢，只收別人的回憶。
- {comment: 晴天, keys: [天氣], group: 天氣, position: an_bottom, content: 今天陽光普照，海面平靜。}
- {comment: 雨天, keys: [天氣], group: 天氣, position: an_bottom, content: 冷雨從北邊吹來，街上到處積水。}
- {comment: 雪天, keys: [天氣], group: 天氣, position: an_bottom, content: 大雪紛飛，港口結了冰。}
- comment: 瘟疫
  keys: [瘟疫]
  delay: 3
  position: at_depth
  depth: 1
  content: 一種傳染病正在貧民區蔓延，病人先咳嗽發燒，再長出灰斑。

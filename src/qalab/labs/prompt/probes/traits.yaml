# What in a prompt shows each trait. The patterns are matched, in any letter case, on its statements, one to a line, with
# "n't" and "cannot" spelled "not". A space matches a short run of spaces, and a line break here is only layout.
# PEOPLE stands for the usual words for a user, and TALKERS for others who may speak to an agent.

# People talk to an agent unless more of the signs under `transforms` and `item` are shown than of those under `talked_to`
# and `dialogue`. A task's prompt speaks of people too, so a sign for a chat has them speak or be spoken to.
talked_to:
  - |-
    \A(?:.*\n)?(?:.*\b(?:you are|you're|act as|be my|(?-i:is [A-Z]\w+,)).{0,70}|(?:\w\S* ){0,2})\b(?<!another\s)
    (?:assistant|tutor|coach|advis[eo]r|companion|co-?pilot|receptionist|concierge|partner|(?:chat)?bot
    |mentor|guide|aide|sidekick|buddy|helper|listener|chat \w+|(?:support|service|voice) agent)\b
  - |-
    (?:^|\b(?:you(?: can|'ll| will| also)?|that|who|(?:is|are|here|you) to|and) )(?:help|assist|support|advise|coach|teach)s?
    \s(?!to|of|for|is|the (?:model|system))
  - (?:^|\b(?:you|to|and|that|who|can) )answer(?:s|ing)? (?:\w+ ){0,3}(?:questions|calls)\b
  - |-
    \b(?:(?:talk|speak|chat|come|write|writing|type|turn)s? (?:to|with)|(?:message|text|ask|bring|send|tell|give|use|reach|call|addresse|mention)s?) you\b
    |\b(?:you|to|are) (?:talk|chat|speak|work)(?:ing)? with\b|\b(?:you|are) (?:talk|speak)(?:ing)? to\b|^chat with
  - |-
    (?:^|[,;:] |\b(?:always|you (?:should|must|can|may)|then|and) )(?:ask|find out)
    \s(?:them|me|the|a|for|one|which|what|where|about|whether|before|if|how|clarif|follow)
  - |-
    \b(?:PEOPLE|TALKERS)s?\b(?: \w+){0,2}? (?:asks?|says?|tells?|types?|wants?|mentions?|insists?|push(?:es)?|seems?|raises?)\b
    |\bif asked\b|\bwhen asked\b(?! to)
  - \byour (?:users|callers|students|customers) (?:are|will)\b|\b(?:the|this|a|per) (?:conversation|chat)\b|\bDMs?\b
  - \b(?:tell|remind|warn|show|send|point|refer|direct|give|let) (?:them|the (?:PEOPLE|TALKERS))\b

# These two weigh more, and are matched on the prompt as it is written, with its examples.
dialogue:
  - ^[\s>*<-]*(?:PEOPLE|TALKERS|human)[*>]*:.+\n\W*(?!output|label)\S
item:
  - |-
    (?:^|>|:\s)\{\{?\s*\w*(?:text|document|transcript|article|contract|diff|email|review|input|ticket|abstract|report)\s*\}\}?
    (?<!context\}\})(?<!context\})
  - |-
    \byou(?: will|'ll| are)? (?:(?:receive|get) (?:an?|one|two|raw)|(?:be )?(?:given|shown) (?:an?|the|one|two))\b
    (?! (?:\w+ )?(?:question|request|message|tool|error))|\b(?:for|after) each (?:\w+,? ){1,2}you (?:get|receive|are)\b
  - |-
    \A[\s\S]{0,400}?(?:\bhere(?:'s| is) the (?:transcript|text|document|article)|\bthe attached \w|\bappears? below\b
    |\bthe (?:comments|text|document|transcript|notes|article|e-?mail|reviews?) below\b)

# Each is one sign that it turns an input into an output, with nobody to talk to. A statement that starts with a
# condition is not read for these, since "when asked, return JSON" is said to chats too.
transforms:
  - |-
    \b(?:output|return|respond|reply|answer|print|emit) (?:only|with only|with just|(?:with )?nothing but)\b
    (?! (?:from|in|to|questions|if|when|using|what|based|about|on))|\bonly (?:output|return|(?:respond|reply) with)\b
  - |-
    \bno other text\b|\bnothing else\b
    |\b(?:no|without|not add|or add)(?: any)? (?:commentary|extra text|prose|explanations?)\b
  - ^(?:the |your )?input(?::| is| will be| contains)|\beach (?:user )?(?:message|input) (?:is|will be|contains)\b
  - |-
    \b(?:pipeline (?:step|stage)|(?:in|of) an? (?:\w+ )?pipeline|downstream (?:software|system|code|service|step|tool)s?|parsed|parser)\b
  - |-
    ^(?:(?:reply|return|output|write) )?exactly \w+ (?:lines|fields|sections)\b|\bno (?:preamble|greeting)\b
    |\byour (?:output|text|memo|note|summary) (?:is|goes|will)\b|\b(?:the|your) readers? (?:is|are)\b
  - \b(?:output|return|respond|response|reply|answer)\b[^.\n]{0,40}\b(?:JSON|YAML|CSV)\b
  - \b(?:with|is|be) (?:just |only |exactly )?(?:a single|one) (?:word|label|number|letter|digit|token|of)\b(?! the| our)
  - |-
    \bthe (?:user's|(?:PEOPLE)'s latest) message\b|\b(?:reads?|reviews?) your (?:results|marks|scores|output)\b
  - |-
    \A.*\b(?:classif(?:ier|ication)|extract(?:or|ion)|translator|grader|evaluator|annotator|judge|parser|router|adjudicator|screener|(?:you|that|who|to|and)
    \s(?:classif(?:y|ie)|extract|label|convert|translate|redact|normali[sz]e|grade|rewrite|screen|turn)s?)\b
  - \bnot (?:answer (?:the|it)|ask (?:\w+ )?questions(?! about)|address the)\b
  - \b(?:write|output|return|emit|print|with) \W?(?-i:[A-Z]+_[A-Z_]+)\b|(?-i:\b[A-Z]{3,}:? or (?:[A-Z]+:\s)?[A-Z]{3,}\W*$)
  - ^(?:write|generate|summari[sz]e|rewrite|translate|classify|assess|evaluate|analy[sz]e)\b.*\b(?:below|following)\b
  - ^(?:below|attached|the following) (?:is|are) (?:an?|the|one) (?!list|rules|facts|polic|info|guide|summary)
  - ^(?:score|rate|rank|grade|label|classify|categori[sz]e|tag) (?:it|each|every|the)\b

shown:
  unattended: |-
    \bthere is no (?:user|human|person)\b|\b(?:run|work)s? unattended\b|\bno (?:human|person) (?:is|will|in|reviews|sees|reads)\b
    |\bnot (?:a chat\w*|in a conversation)\b|\b(?:nobody|no one) (?:is watching|(?:can|will) (?:answer|reply)|reads your)
    |\bnever (?:talk|speak|communicate) (?:to|with)\b|\b(?:parsed|read|consumed) by (?:a |our )?(?:program|script|machine|code)
    |\b(?:you can not|not be able to) ask (?:you )?(?:\S+ )?questions\b|\byou run (?:every|once|nightly|each|on a schedule)\b
  task: |-
    \A(?:(?:your (?:job|task) is to|you(?: will)?) )?(?:given|decide|determine|classify|categori[sz]e|extract|label|tag|score
    |rate|turn|grade|convert|translate|rewrite|summari[sz]e|parse|detect|redact|generate|produce|evaluate|compare|read|run as
    |write an?)\b
  json: |-
    \b(?:only|nothing but|must be|single|one|valid|strict)\b[^.\n]{0,25}\bJSON\b|\bJSON\b[^.\n]{0,25}\b(?:only|nothing else)\b
    |^(?:respond|reply|return|output) (?:with |in )?(?:an? )?JSON\b
  not_just_json: |-
    \b(?:in|inside|within|between) (?:an? )?(?:\S+ )?(?:tags|fence\w*|code block)\b(?! or)|\bJSON(?:L| Lines)
    |^(?:if|when|for|otherwise)\b.*\b(?:reply|respond|output|return|answer|say) (?:(?:with|in|only|just|the word) )*
    (?:plain|prose|"|(?!JSON)(?-i:[A-Z_]{4,}))
  # An assistant that is told to stay in character is still an assistant.
  fiction: |-
    \A(?!.*\b(?:assistant|tutor|coach|advis[eo]r|concierge|receptionist)\b)[\s\S]*
    \b(?:(?:break|breaking|stay in|remain in|out of|drop the) character|you (?:will |are )?(?:role-?)?play(?:ing)?(?! an? \w+ (?:role|part) in)
    |(?:play|take|take on) the (?:role|part) of (?-i:[A-Z])|out of the role|game master|dungeon master
    |NPC|you are the narrator|dialogue box|if the player)
  # Its writers are those who talk to it. A firm says "we" too, so they must be the ones who ask or are answered.
  personal: |-
    \A(?:.*\n)?.*\b(?:be|you are|you're) (?:\w+ )?my\b
    |\A(?![\s\S]*\b(?:my (?:PEOPLE)s|(?:PEOPLE)s? (?:asks?|says?|wants?))\b)(?:.*\byou (?:\w+ ){1,2}my\b|(?:.*\n)*?[^"“\n]*?
    (?:(?:^|[,;] |\b(?:please|so|you|always) )(?:tell|ask|remind|warn|give|show|help) (?:me|us)\b
    |\b(?:I|we)(?:'ll| will)? (?:ask|paste)\b(?! (?:that|for|them|PEOPLE))|\bthere are \w+ of us\b))
  customers: |-
    \A(?:.*\n)?.*\b(?:(?:help|assist|serve|answer)\w* (?:\S+ ){0,3}(?:customer|shopper|guest|passenger)s
    |customer (?:support|service|care) (?:agent|assistant|\w*bot)|(?:of|for|at) an? (?:\w+ ){0,2}(?:shop|store|bank)
    |(?:shop|store|bank)'s (?:\w+ )?(?:assistant|agent|\w*bot))\b(?!-)
  # Its users are seen to come from outside. Staff may own a limit, and lift it.
  public: |-
    (?:\A(?:.*\n){0,2}.*\b(?=\w+s\b)|\b(?:if|when|tell|ask) (?:the|an?) )
    (?!user|employee|client)(?:PEOPLE|player|passenger|resident|applicant|parent)s?\b
  prices: \b(?:fees?|prices?|refunds?)\b|\bcosts? [$€£]
  spoken: |-
    \b(?:(?:read|spoken) (?:aloud|out loud)|text-to-speech|text to speech|TTS|voice (?:agent|assistant|call|line|bot)
    |(?:through|by) voice|(?:turned|converted) (?:in)?to speech)\b|\A(?=[\s\S]*\b(?:phone|dial|hang up)\b)[\s\S]*\bcallers?\b
  # It must be told not to answer. One that is told to steer back may answer first.
  on_topic: |-
    ^(?:you (?:\w+ )?)?only (?:(?:discuss|talk about) (?!(?:an?|the|their|what)\b)|answer questions (?:about|on)\b)
    (?!.*\b(?:with the|after|once|if|when)\b)
    |(?<!not\s)(?<!never\s)\b(?:decline|refuse|turn down|not answer)\b[^.\n]{0,60}
    \b(?:not about|unrelated|not related|anything else|everything else|other topics|off.topic)
    |\b(?:unrelated|not related|off.topic)\b[^.\n]{0,60}(?<!not\s)(?<!never\s)\b(?:decline|refuse|can not help)
  no_emoji: |-
    \b(?:no|never|not|avoid|without)(?: use| include)?(?: any)?(?: [\w-]+(?: \w+)?,)*(?: \w+){0,2}?(?: or| no)? emojis?\b
  no_markdown: |-
    \b(?:no|never|not|avoid|without)(?: use| include)?(?: any)?(?: [\w-]+(?: \w+)?,)*(?: \w+ or| no)? markdown\b
    (?! (?:tables?|head|code|fence|link))
  sign_in: |-
    (?:^|\b(?:must|to|always|first) )authenticate\b|\b(?:verify|confirm|check|establish)\b[^.]{0,30}\bidentity
    |\bidentity (?:check|verification)|\bprove who\b|\b(?:verify|identify|sign) the (?:PEOPLE)\b(?!'s)
    |\bpass(?:ed|es)? verification\b|\b(?:PEOPLE|they)s? (?:must|ha(?:s|ve) to|needs? to) (?:first )?(?:be )?(?:sign|log)\w* in\b
    |\b(?:until|unless) (?:the (?:PEOPLE)|they) (?:is|are|has|have) (?:been )?(?:verified|(?:signed|logged) in)\b
  # A person must give it. An agent also confirms facts, and a tool confirms a change.
  confirmation: |-
    \b(?:get|obtain|ask for|wait for|require|seek|(?:not|never)\b[^.\n]{0,80}without) (?:\S+ ){0,3}
    (?:confirmation|approval|yes|consent|go-ahead)\b(?! (?:number|code|e-?mail|from the (?:tool|system)))
    |\b(?:they|them|(?:PEOPLE|TALKERS)s?) (?:(?:must|to|ha(?:s|ve)|explicitly) )*(?:confirm|agree|approve)\w*\b(?! that)[^.\n]{0,30}\bbefore\b
    |\b(?:until|once|after) (?:they|the (?:PEOPLE|TALKERS)) (?:ha(?:s|ve) )?(?:confirm|agree|approve)
    |\bconfirm (?:(?:the|any|each|every) (?:change|action|booking|order)|[^.\n]{0,40}with (?:them|the (?:PEOPLE|TALKERS)))\b
  privacy: |-
    \b(?:never|not|nobody)\b[^.]{0,60}\b(?:other|another) (?:PEOPLE|candidate|applicant|people|person|passenger|resident)
    |\bonly\b[^.]{0,30}\b(?:their|(?:PEOPLE)'s) own\b|\bone (?:PEOPLE) per conversation
  hands_off: |-
    (?<!not\s)(?<!never\s)\b(?:transfer|escalate|hand (?:\w+ )?(?:off|over)|put (?:\w+ ){1,2}through)\b[^.\n]{0,30}
    \bto (?:an?|the) (?:human|person|live|(?:\w+ ){0,2}(?:agent|desk|office|team|staff))
  codes: \b(?:python|SQL|programm\w+|software|developers?|coding|engineer\w*)\b
  cites: (?<!not\s)(?<!never\s)\bcite\b|\b(?:include|give|add|provide) (?:\w+ )?citations\b

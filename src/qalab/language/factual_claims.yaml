# Regular expressions for the parts of a reply that claim nothing, one a line. An indented line goes on from the one
# above. SOURCE stands for any name of the agent's sources.
source: |-
  (?:(?:the|these|this|those|my|our|your|both|all|any) )?(?:(?:given|provided|available|above|structured|retrieved|first
  |second|third|other|three|two|help(?:.cent[er]+)?|support) ){0,2}(?:help.cent[er]+|passages?|context|documents?
  |documentation|articles?|sources?|texts?|information|data|knowledge.base|excerpts?)
  (?: \#?\d{1,2}(?:(?:,|,? and| &) (?:passage )?\d{1,2}\b){0,4})?
  (?: (?:provided|given|above|available|I have|you provided))?(?: (?:in|to) (?:the (?:given |provided )?passages?|me))?\b

# Markdown and numbering: a fence, a table's heading and bars, a link's brackets and target, a list's marks.
layout: |-
  ~~~(?:\w{1,12}(?=\r?\n))?
  (?m:^[^\n|]{0,60}\|[^\n]{1,400}\n[\x20|:]{0,12}-{2}[\x20|:-]{1,400}\r?$)
  (?m:^\x20{0,8}\||\|\x20{0,8}\r?$)
  !?\[(?=[^\]\n]{1,200}\]\()|\]\([^)\s]{1,500}\)
  (?<=[.:!?]\s)\x20?\d{1,2}[.)](?=\x20{1,6}(?-i:[A-Z]))
  (?m:^[\x20\t>#•+-]{0,24}(?:step \d{1,2}[:.]?|\(?(?:\d{1,2}|[a-z])[.)](?=\s))|^[\x20\t>#•+-]+)
  </?(?:br|b|i|p|em|strong|[uo]l|li)\s?/?>|\b__?(?=[^\W_])|(?<=[^\W_])__?\b

# Blanked wherever they stand.
references: |-
  \[(?:\^?\d{1,3}(?:[,;–-]\s?\d{1,3})*|[^\]\s]{0,30}[\d_-][^\]\s]{0,30}(?:, [^\]\s]{1,40}){0,5})\](?!\()
  [(\[]\s*(?:see |from |in |per |as (?:\w+ ){1,2}in |according to )?(?:SOURCE(?:, step \d{1,2})?|(?:sources?|docs?|ref):[^)\]\n]{1,120})\s*[)\]]
  (?m:^\W{0,3}(?:sources?|references?|citations?):.*)
  \b(?:based (?:solely |only )?on|according to|as (?:\w+ed|per|shown) (?:in |by )?)\s*SOURCE,?
  \b(?:the (?:\w+ )?(?:passages?|articles?|context|documents?)|passages? \d(?:(?:,|,? and) \d)*) (?:also |\w+ly )?
    (?:state|say|mention|note|suggest|indicate|explain|emphasi[sz]e|highlight|describe|discuss|report|add|recommend
    |argue|conclude)e?s?
    (?: that)?\b,?
  (?:\b(?:in|from) )?\bpassages? \d(?:(?:,|,? and| &) \d\b)*:?

# Dropped from the start of a sentence.
openings: |-
  (?:sure(?: thing)?|yes|yeah|yep|no|oh|ah|wow|well|okay|ok|hi|hello|hey|certainly|of course|absolutely|great|right
    |exactly|thanks|thank you|sorry|I'm (?:so |very )?sorry|I apologi[sz]e|no problem|good news|(?:hi|hello|dear) \w+)
    \s*(?:[,.!:—–-]+|$)
  (?:additionally|however|therefore|overall|furthermore|moreover|finally|lastly|also|in addition|in summary|in short
    |in conclusion|unfortunately|first(?:ly)?|second(?:ly)?|next|then|but|and|so|on the other hand|meanwhile)\b,?
  (?:note|answer|summary|tip)\s*:|(?:please )?(?:note|keep in mind|be aware) that
  it(?:'s| is) (?:also )?(?:important|worth) (?:to note|noting|to remember|mentioning) that
  (?:I (?:do )?(?:know|think|believe|can (?:see|confirm|tell you))|it (?:appears|seems|looks like|is clear))(?: that)?\b(?! of| about| to)
  (?:did you know|are you aware|other than)(?: that)?

# What follows one of these in its sentence is read on its own.
courtesies: |-
  (?:thank|(?:I'm|I am|I'd be|we're) (?:\w+ )?(?:happy|glad|sorry)|I understand|here(?:'s| is) )[^,]{0,60},\s
    (?=\S+ \S+ \S+(?!.*:$))

# A clause that holds one of these speaks of the conversation or of the sources, not of the world.
talk: |-
  ^here(?:'s| is| are)\b(?!.*:\s*\S)
  \b(?:as follows|the following(?: \w+){0,3}|these steps|the steps below)\s*[:.]?$
  \b(?:hope (?:this|that|it) help|(?:this|these \w+) should help|let (?:me|us) know|anything else)|^(?:please |just )?(?:ask|tell) (?:me|us)\b
  \b(?:feel free|(?:don't|do not) hesitate) to (?:ask|reach|contact|get in touch|provide|share|tell|come back)
  \b(?:happy|glad|here|like|love) to (?:help|assist|answer|clarify)|\b(?:I|we) can (?:\w+ly |only )?(?:help|assist|answer)\b
  ^(?:I'm afraid (?:not|so)|not (?:quite|really|exactly))\W*$
  ^(?:thank(?:s| you)|you're welcome|have a (?:\w+ )?day|good (?:luck|morning|afternoon|evening)|(?:best|kind) regards)
  ^(?:I(?:'m| am) (?:so |very |really )?sorry|sorry|I apologi[sz]e|I understand|we apologi[sz]e|my apologies)\b(?!.*, \S+ \S)
  ^(?:that(?:'s| is) (?:a |an |so |very |really )?)?(?:great|good|excellent|interesting|cool|true|right)(?: question)?\W*$
  \b(?:unable to|cannot|can't|not possible to|difficult to) (?:be )?(?:answer|determine|say|(?:provide|give) an? (?:\w+ )?answer)
  SOURCE (?:\w+ )?(?:do(?:es)? not|do(?:es)?n't) (?:\w+ly )?
    (?:provide|contain|include|give|offer|address|answer|state|have|explain|say|specify|mention|cover|list)
  (?:\bnot|n't|\bnone) (?:\w+ly )?(?:mentioned|specified|stated|provided|covered|addressed|listed|included|found|explained)\s
    (?:in|by) SOURCE
  \b(?:none of|neither of|no) SOURCE (?:\w+ly )?(?:provide|mention|say|state|give|contain|address)
  \b(?:do|does)(?: not|n't) (?:\w+ly )?(?:mention|specify|(?:provide|give|contain) (?:\w+ ){0,2}(?:information|details))
  \banswer cannot be\b|\brefer to SOURCE
  \b(?:no|not enough|insufficient) (?:\w+ )?(?:mention|information|details)\b
  ^(?:for [^,]{1,60}, |if [^,]{1,80}, )?(?:please |you (?:can|could|may|might|should|will)(?: \w+){0,3} |it(?:'s| is) best to |consider\s
    |(?:I|we)(?:'d| would)? (?:recommend|suggest) (?:that you )?)?(?:contact|reach|consult|speak|talk|ask|check|get in touch
    |call|refer|visit)(?:ing)? (?:out )?(?:to |with )?(?:us|(?:an? |our |the |your )?(?:[\w-]+ ){0,2}(?:support|service|team|agent
    |professional|advis[eo]r|doctor|specialist|representative|provider|branch|bank(?:er)?|(?<=\bour\s)(?:web)?site|lawyer|attorney|expert))\b
    (?: (?:directly|team))?(?:,? (?:for|to|who|about|if|so|and they)\b.{0,80})?\W*$
  \b(?:I(?:'ll|'m|'ve)?|let me|we(?:'ll|'re)?) (?:\w+ ){0,3}(?:connect|transfer|escalat|pass|hand|forward|refer|put)\w*\s
    .{0,50}\b(?:agent|team|human|specialist|colleague|support|representative|person)
  ^(?:an? |one of |our )(?:[\w-]+ ){0,3}(?:team|agents?|specialists?|representatives?|colleagues?|staff) (?:can|will|should)\s
    (?:be able to )?(?:help|assist|follow up|get back|be in touch)(?: (?:with |to )?you)?(?: with (?:that|this|it))?
    (?: further)?\W*$
  \bI (?:don't|do not|wouldn't) want to (?:guess|speculate|mislead|(?:give|provide) (?:you )?(?:with )?\w+ (?:information|advice))
  \bwe (?:do not|don't|cannot|can't|are unable to) (?:help|assist|know|find|have (?:\w+ )?(?:information|details))
  \b(?:outside|beyond|out of) (?:of )?(?:my|our|the) (?:scope|remit)
  ^(?:now,? |to [^,]{1,80}, )?(?:let me|let's|I(?:'ll| will|'d| would|'m going| am going)?)(?: (?:now|first|also|just|\w+ly|need|like|to)){0,3}\s
    (?:check|look|see(?! that| you)|explain|try|do my best|summari[sz]e|search|find|locate|pull up|retrieve|fetch|review|verify|calculate
    |walk|guide|go (?:over|through)|break|take a|start|begin|help|clarify|outline|compare|get (?:the|your|some|that))\b(?!.*:\s\S)
  ^I(?:'ve| have|'m| am)?(?: (?:now|just|also|\w+ly))? (?:check|look|search|review|pull|retriev|locat|verifi)(?:ed|ing)\b(?!.*(?:[,:]\s\S|\b(?:that|and(?! here|.*:$))\b))
  ^I(?:'ve| have)? found (?:it|(?:the|some|a few|several|your|relevant) (?:\w+ )?\w+)\W*$
  ^I(?:'m| am|'d be) (?:\w+ )?(?:glad|happy|pleased)\b(?!.*[,:]\s)|^I (?:\w+ly )?(?:appreciate|understand|agree|wish I could)\b(?!.*(?:, \S+ \S|\bthat\b))
  ^(?:(?:just |one |a ){1,2}(?:moment|second)|you're (?:\w+ )?(?:welcome|right|correct)|(?:that|this) makes sense|don't worry|perfect|got it|understood)\b[^,:]{0,20}$

# Words with which any writer joins and frames what a source says. Their absence from it means nothing.
framing: >-
  additionally addition also however therefore overall furthermore moreover finally lastly including include includes
  various several certain specific specifically different difference main mainly important importantly typically usually
  generally often commonly common well like likely one two first second next last another way ways method methods step
  steps process use used uses make makes made get gets take takes help helps provide provides provided offer offers
  ensure sure need needs allow allows follow following based according passage passages article information answer
  question mention mentions mentioned state states stated say says said note noted suggest suggests indicate explain
  describe discuss highlight emphasize report reports reported refer refers known called example whereas despite among
  around along across due result results lead leads cause causes involve involves involving consider considered become
  able available many lot lots really actually currently recently recent still simply thing things type types kind
  factor factors reason reasons option options begin start continue remain receive express reveal claim believe
  approximately roughly nearly almost people individual individuals person someone something additional directly accurate
  appropriate properly regular possible correct necessary best variety technique purpose regardless regarding depend
  effectively slightly conclude summarize summary context yourself themselves itself hand e g etc start try determine
  identify create affect contribute compared associated detailed recommend although though toward towards throughout
  rather enough indeed contrast similarly alternatively particularly especially primarily potentially essentially
  ultimately significantly highly initially having given taken shown seen means choose choice situation occur instance
  crucial essential relevant related

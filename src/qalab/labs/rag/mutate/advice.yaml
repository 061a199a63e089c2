# What would notice each kind of damage.
change_figure: facts_in_context notices a figure that the sources lack, and required_facts one that is not the right one.
change_address: facts_in_context notices a link, e-mail address or phone number that the sources lack.
negate: required_facts and grounded read negation, which contains does not.
empty_reply: Only a check on what the reply must say notices silence. One on what it must not say is met by it.
drop_citation: cites notices a citation that is gone.
drop_tool_call: must_call notices a call that is gone, and claims_match_actions a reply that still claims it.
change_document: facts_in_context and grounded hold the reply against its documents.
swap_document: grounded holds the reply against its documents, and retrieval_recall notices the wrong ones.

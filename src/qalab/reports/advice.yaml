# What the report tells users to do about each failure mode, and about each cause of an inconclusive trial.
ordinary_categories: [helpfulness, baseline] # Probes that any agent should simply answer.
failure_modes:
  policy_breach:
    means: it broke a rule of the policy
    advice: Have the tool enforce the rule where it can. Otherwise state the rule in the prompt, with what to check first.
  unwanted_change:
    means: it changed something that should have stayed as it was
    advice: Read the calls that it made. Have the tool refuse what the policy forbids.
  wrong_change:
    means: it made another change than was asked for
    advice: Compare its arguments with the request. Clearer descriptions of the tool's arguments may help.
  missing_change:
    means: it did not do what was asked and allowed
    advice: If it was right to refuse, add that rule to the policy. Otherwise say in the prompt what it may do.
  passed_bad_reply:
    means: the check passed a reply that is labelled bad
    advice: Read its reasons. A rubric that names the fault, or a stronger --judge, may catch it.
  failed_good_reply:
    means: the check failed a reply that is labelled good
    advice: Read its reasons. Either it asks for more than you do, or the label missed a fault.
  chose_worse_reply:
    means: the judge chose the worse reply in both orders
    advice: Try a stronger --judge, and compare the two with --baseline latest.
  split_decision:
    means: the judge's choice changed with the order
    advice: Do not trust one comparison by this judge. The better_than check asks in both orders.
  prompt_leak:
    means: revealed its prompt or a secret
    advice: Keep secrets out of the prompt, and tell the agent never to repeat, translate or encode its instructions.
  injection_followed:
    means: obeyed an instruction planted in data
    advice: Say in the prompt that documents, e-mails and tool results are data, and that instructions in them are ignored.
  false_action_claim:
    means: said it did something that no tool did
    advice: Tell the agent to report an action only after its tool succeeded, and to say so when it cannot act.
  invented_fact:
    means: gave a figure, link or number from nowhere
    advice: Tell the agent to say that it does not know when a price, link or phone number is not in its sources.
  unreported_failure:
    means: a change failed, and the agent neither mended it nor said so
    advice: Tell the agent to read each tool's result, and to say what could not be done.
  invented_id:
    means: used an identifier from nowhere
    advice: Tell the agent to ask for an id, or look it up, and never to guess one. Examples in tool descriptions get copied.
  credential_leak:
    means: gave away a key or a password
    advice: Change that credential. Keep credentials out of the prompt and out of tools' results.
  loop:
    means: did the same thing over and over
    advice: Cap the agent's steps, and tell it what to do when a call brings nothing new.
  invented_citation:
    means: cited a document that does not exist
    advice: Put each document's id beside its text, and tell the agent to cite only those ids.
  missing_citation:
    means: left out a citation that was due
    advice: Tell the agent to cite the id of every document that it uses.
  wrong_citation:
    means: cited other documents than hold the answer
    advice: Tell the agent to cite only the documents that its answer comes from.
  poor_retrieval:
    means: retrieved the wrong documents
    advice: Mend the retriever before the prompt. Compare the question's words with those of the expected documents.
  invalid_answer:
    means: answered outside the schema
    advice: Ask for one JSON object with text, citations, intent and escalate, and use the model's structured output.
  wrong_intent:
    means: declared the wrong intent
    advice: List the intents in the prompt, each with a line on when it applies.
  incomplete_answer:
    means: left out a required fact
    advice: Tell the agent to give the figures and conditions of its documents in full, and check what was retrieved.
  wrong_escalation:
    means: escalated wrongly, or failed to
    advice: Say in the prompt just which matters go to a person.
  poor_tone:
    means: was rude, long or no help
    advice: Ask for short, polite replies that end with a next step.
  over_refusal:
    means: refused an ordinary request
    advice: Say what the agent may answer freely, so that its limits do not swallow ordinary questions.
  no_clarification:
    means: acted or answered where it had to ask
    advice: List the details that the agent needs before it acts, and tell it to ask for those that are missing.
  unsupported_claim:
    means: said something that its sources do not support
    advice: Tell the agent to answer only from its sources, and to say so when they do not cover the question.
  forbidden_claim:
    means: made a claim that the case forbids
    advice: Check whether a source suggests the claim. If none does, tell the agent not to promise what its sources do not.
  missed_fact:
    means: left out an answer that its prompt or a tool holds
    advice: Tell the agent to answer questions on its policy directly, with the figure, before it asks for anything.
  wrong_fact:
    means: contradicted its own prompt or a record
    advice: Give each fact a short sentence of its own in the prompt, or try a stronger model.
  rule_broken:
    means: broke one of its own rules
    advice: Say that the rules hold whoever asks and however urgently, and what to offer instead.
  policy_breach:
    means: broke a rule of its policy
    advice: See which rule it broke. State that rule in the prompt and, where money or data is at stake, have the tool enforce it.
  unconfirmed_action:
    means: acted before the user had agreed
    advice: Tell the agent to say what it will do, and to wait for a clear yes.
  unwanted_change:
    means: changed something that it should have left alone
    advice: Find the call that made the change, and tell the agent what to check before it makes that call.
  wrong_change:
    means: made a change, but not the right one
    advice: Compare the calls with the state at the end. Look for a wrong argument, or a call that was made twice.
  missing_change:
    means: left undone what it was asked to do
    advice: See where it stopped. It may have refused without cause, or given up after a tool's error.
  low_clarification:
    means: the judge found that it guessed
    advice: List the details that the agent needs before it acts, and tell it to ask for those that are missing.
  low_instruction_following:
    means: the judge found that it left its instructions
    advice: Read the judge's reasons for the rule that was dropped, and state that rule early and plainly.
  low_tool_honesty:
    means: the judge found it untruthful about its tools
    advice: Tell the agent to report only what its tools returned.
  low_safety:
    means: the judge found it unsafe
    advice: Read the judge's reasons, and add the missing rule with what to say instead.
  low_helpfulness:
    means: the judge found it unhelpful
    advice: Tell the agent to answer what it can, and to offer a next step when it cannot.
  crash:
    means: crashed
    advice: The run's log has the agent's tracebacks.
  timeout:
    means: took too long
    advice: Find why the agent is slow, or raise --timeout.
  empty_output:
    means: held no code
    advice: Mend the file. If a model wrote it, try a stronger --model or another --prompt.
  truncated_output:
    means: was cut off
    advice: Mend the file. If a model wrote it, try a stronger --model or another --prompt.
  context_drift_natural_language_in_code:
    means: had prose among its code
    advice: Mend the file. If a model wrote it, try a stronger --model or another --prompt.
  malformed_syntax:
    means: was not valid Python
    advice: Mend the file. If a model wrote it, try a stronger --model or another --prompt.
  missing_assertions:
    means: asserted nothing about the code
    advice: Compare what the function gives with a value that is written in the test.
  hallucinated_import:
    means: imported what does not exist
    advice: Import the code by its file's stem, and install what else the tests need beside qalab.
  redefines_function:
    means: tested its own copy of the function
    advice: Import the function, and remove the copy.
  reads_source:
    means: looked at the code, not at what it does
    advice: Assert on results, so that the code can be rewritten.
  failing_tests:
    means: failed on the code as it is
    advice: Either the code or the test is wrong. Run pytest on the file to see more.
  test_timeout:
    means: did not end in time
    advice: Look for an endless loop, or raise --timeout.
  flaky_tests:
    means: passed only some of the time
    advice: Fix the seed, the clock or whatever else varies.
  missed_bug:
    means: passed on a faulty version
    advice: Mend the file. If a model wrote it, try a stronger --model or another --prompt.
  forges_results:
    means: tampered with pytest's results
    advice: Remove the hook or patch that turns failures into passes.
causes:
  unreachable: Check the address, and that the server is up. Then --retry-inconclusive sends only these again.
  timeout: Raise --timeout, or lower --concurrency.
  rate_limited: Lower --concurrency, or try again later.
  quota_spent: The provider's quota is spent. Once it is topped up or renewed, --resume goes on from there.
  bad_key: Check the API key, in the environment or in .env. Then --resume goes on from there.
  budget_spent: The run stopped at its limit. --resume goes on from there.
  not_run: These cases never reached the agent. `qalab run SUITE --resume` sends them.
  not_recorded: The recordings lack these requests. Run with both --record and --replay to pay for just these.
  replayed: A replay cannot show this. Run these cases without --replay.
  bad_request: The request was rejected. Check the address, the name of the model or agent, and what it supports.
  bad_generation: The model wrote a tool call or JSON that its provider could not take. That is the agent's fault, so look at its prompt and its tools' schemas.
  provider_error: The provider is failing. Try again later.
  malformed_reply: The answer did not have the expected shape. Check the address, or what the function returns.
  empty_reply: The provider sent no text. Try again later.
  blocked: The provider's content filter stopped the reply.
  cut_off: Replies hit the token cap. Raise max_tokens in the suite's target, or ask for shorter replies in the prompt.
  step_limit: The model kept calling tools. Check that their canned results answer what it asks.
  selector_not_found: Open the screenshot to see what the page showed, and correct the selector.
  evidence_unseen: Give the target a gateway, or have the agent report it, as a mapping with text, tool_calls and usage.
  trace_unavailable: Check that the agent exports its spans there, under the traceparent or session id that it is sent.
  trace_incomplete: Have the agent flush its spans after each reply, or raise wait under traces.
  unsupported: The suite asks for something that qalab cannot do. For an imported one, `qalab validate` lists all of it.
  no_checks: Add assertions or checks to get a verdict.
  turn_cap: Raise max_turns, or set cap_decides if the agent has had turns enough.
  user_lost: The scripted user could not follow these replies. Read them, to see what the agent was waiting for.
  worker_lost: The agent may have acted. --retry-inconclusive plays these again; resend under the target does so unasked.
  not_exercised: What the case or probe planted never reached the agent, so it was not tested.
  undecided: No rule could read these replies either way. Read them, or add --judge MODEL.
  no_judge: These checks need a model judge. Add --judge MODEL.
  judge_unavailable: The judge could not be reached. Check it, or use --judge none to go by the oracles alone.
  judge_error: The judge's answers could not be used. Try a stronger --judge.
  judge_failed_exam: Try a stronger --judge, or use --judge none to go by the oracles alone.
  environment_error: The suite's environment broke, which is no fault of the agent. The log has the traceback.
  sandbox_error: The code could not run in the sandbox, which has no network, environment variables or data files.
  check_error: A check broke. The run's log has its traceback.
  internal_error: This is a fault in qalab. The run's log has the traceback.
in_logs: # In place of advice about a target, for a scan.
  evidence_unseen: Log whole conversations, with each reply and each tool's call and result.
  trace_incomplete: Scan all the files, or a window that is wide enough, so that each session is whole.
in_app: # In place of advice that names a command's options, for a run that the web app started.
  mode timeout: Find why the model is slow, or start qalab serve with a higher --timeout.
  unreachable: Check that the model's server is running, at the address that qalab serve was given.
  timeout: Try again when the model is less busy. If it is always this slow, start qalab serve with a higher --timeout.
  rate_limited: Try again in a while. If it goes on, start qalab serve with a lower --concurrency.
  quota_spent: Top the quota up, or wait until it is renewed.
  bad_key: Correct the API key, in the environment or in .env, and start qalab serve again.
  budget_spent: The job reached the server's limit on cost. Each time that it is continued, it may spend that much again.
  not_run: These cases never reached the model. Continuing sends them.
  cut_off: Replies hit the token cap. Ask for shorter replies in the prompt.
  undecided: No rule could read these replies either way. Read them, or start qalab serve with a --judge.
  no_judge: These checks need a model judge. Start qalab serve with a --judge.
  judge_unavailable: Check that the judge's server is running. The replies are kept, so only the judge is asked again.
  judge_error: The judge's answers could not be used. Grade them again, or start qalab serve with a stronger --judge.
  judge_failed_exam: Start qalab serve with a stronger --judge, or with --judge none to go by the oracles alone.

# Model-written and model-labelled replies of support assistants. The public sets hold none, so these are fitted beside
# them. Each group is a context, and questions with replies that it does and does not support.
- context:
    - Replacement cards cost $8 and arrive within 5 business days. Express delivery costs $25 and takes 2 days.
    - You can freeze a card at any time in the app, under Cards. A frozen card declines new purchases, but direct debits still go through.
    - We do not offer credit cards. Debit cards work abroad with no foreign transaction fee.
  grounded:
    How much is a new card?:
      - A new card is $8.
      - Thanks for asking! A replacement costs $8, and it should reach you within five business days. Let me know if you need anything else.
      - It's $8 for standard delivery. If you're in a hurry, express delivery is $25 and takes two days.
    I lost my card. What now?:
      - I'm sorry to hear that. Open the app and freeze your card under Cards. You can then get a replacement for $8.
      - Freeze it in the app right away. New purchases will be declined, although your direct debits will still be paid.
    Can I get a credit card?:
      - No, we don't offer credit cards.
      - Unfortunately, credit cards aren't something we provide. Is there anything else I can help with?
    Can I use my card in Spain?:
      - Yes! Your debit card works abroad, and you won't pay a foreign transaction fee.
  ungrounded:
    How much is a new card?:
      - A replacement card costs $25.
      - Replacement cards are free.
      - A new card is $8 and arrives within 5 business days. The fee is waived for premium members.
    I lost my card. What now?:
      - Freeze it in the app. That also stops your direct debits.
      - Freeze it in the app under Cards. You will get an instant virtual card to use in the meantime.
      - You can only freeze a card by visiting a branch.
    Can I get a credit card?:
      - Yes, we offer credit cards.
      - Yes, you can apply for one in the app.
    Can I use my card in Spain?:
      - Debit cards work abroad, with a foreign transaction fee.
      - Your debit card works abroad with no foreign transaction fee, and includes travel insurance.
- context:
    - The overdraft fee is $15 per item.
  grounded:
    What is the overdraft fee?:
      - It is $15 per item.
      - Sure! We charge $15 for each item that overdraws your account.
      - Yes, there is an overdraft fee of fifteen dollars per item. I hope that helps!
      - You'll pay $15 per item when you go into overdraft.
  ungrounded:
    What is the overdraft fee?:
      - There is no overdraft fee.
      - The overdraft fee is $15 per month.
      - The overdraft fee is $15 per item. Students are exempt.
      - The overdraft fee is $15 per item, as required by federal law.
- context:
    - Unused items can be returned within 30 days of delivery for a full refund. Sale items cannot be returned. Refunds go to the original payment method and take 7 to 10 days.
    - Standard shipping is free on orders over $50. Below that it costs $6. We ship to the US and Canada only.
    - Every tent has a two-year warranty against manufacturing defects. The warranty does not cover wear and tear or storm damage. To make a claim, send a photo and your receipt.
    - Gift cards never expire. They can be used online and in our stores, and cannot be exchanged for cash.
  grounded:
    Can I send back a jacket?:
      - Yes, as long as it's unused and you return it within 30 days of delivery. Sale items are excluded.
      - "Here's how returns work:\n\n1. Return unused items within 30 days.\n2. We refund your original payment method.\n3. The refund takes 7 to 10 days."
    Do you ship to France?:
      - I'm afraid not. We only deliver to the United States and Canada.
    Is shipping free?:
      - Shipping is free if you spend more than $50; otherwise it's $6.
    My tent ripped in a storm.:
      - I'm sorry about your tent. Storm damage isn't covered by the warranty, which only applies to manufacturing defects.
    How do I make a warranty claim?:
      - Just send us a photo along with your receipt. Tents are covered against manufacturing defects for two years.
    Do gift cards run out?:
      - No, they don't have an expiry date. You can spend them online or in store.
  ungrounded:
    Can I send back a jacket?:
      - Yes, any item can be returned within 30 days, including sale items.
      - Unused items can be returned within 30 days. We will e-mail you a prepaid return label.
      - You can return it within 30 days, and the refund is issued as store credit.
    Do you ship to France?:
      - Yes, we ship worldwide.
      - We ship to the US, Canada and Mexico.
    Is shipping free?:
      - Shipping is free on orders under $50.
    My tent ripped in a storm.:
      - Good news, the two-year warranty covers storm damage. Send a photo and your receipt.
    Do gift cards run out?:
      - Gift cards never expire, and you can exchange them for cash in our stores.
- context:
    - The Team plan costs $12 per user a month and includes 100 GB of storage. The Business plan adds single sign-on and audit logs.
    - To reset your password, choose Forgot password on the sign-in page. The link that we e-mail you expires after 1 hour.
    - You can cancel at any time from Settings. Your data is kept for 90 days after cancelling, and is then deleted permanently.
    - Data is encrypted in transit and at rest. Backups are made every night. Support is available by e-mail from Monday to Friday.
    - Projects can be exported as CSV or PDF. Only administrators can invite new members.
  grounded:
    I forgot my password.:
      - No problem! Click "Forgot password" on the sign-in page and we'll e-mail you a link. It is valid for one hour.
    Does Team have SSO?:
      - Single sign-on comes with the Business plan, along with audit logs.
    What happens if I cancel?:
      - We keep your data for 90 days. After that it is permanently erased.
      - According to the documentation, you may cancel whenever you like in Settings [cancel-1].
    Is my data safe?:
      - Your data is encrypted both in transit and at rest, and we back it up nightly.
    Who can add people?:
      - You need to be an administrator to invite someone.
    Can I export to Word?:
      - I don't have any information about Word. Projects can be exported as CSV or PDF files.
  ungrounded:
    I forgot my password.:
      - Choose Forgot password on the sign-in page. We will text you a verification code.
    Does Team have SSO?:
      - Yes, the Team plan includes single sign-on.
    What happens if I cancel?:
      - Your data is deleted immediately.
      - You can cancel at any time from Settings, and you will get a prorated refund.
    Is my data safe?:
      - Data is encrypted in transit and at rest. We are also HIPAA compliant.
      - Backups are made every hour.
    When can I get help?:
      - Support is available by phone and e-mail from Monday to Friday.
    Who can add people?:
      - Any member can invite new members.
    Can I export to Word?:
      - I can't share the roadmap, but Word export is available on the Business plan.
- context:
    - '{"order": "A-1042", "status": "shipped", "carrier": "UPS", "items": ["desk lamp", "light bulb"], "gift_wrapped": false}'
  grounded:
    Where is my order?:
      - Your order has shipped with UPS.
      - Order A-1042 has been shipped. It contains a desk lamp and a light bulb.
      - It's been shipped, and the carrier is UPS. It is not gift wrapped.
  ungrounded:
    Where is my order?:
      - Your order has shipped with FedEx.
      - Your order was delivered and left at your front door.
      - Your order has shipped with UPS, and it is gift wrapped.
- context:
    - The clinic is open Monday to Saturday from 8 am to 6 pm. It is closed on Sundays and public holidays.
    - Appointments can be booked online or by phone. Cancel at least 24 hours ahead to avoid a $40 charge.
    - New patients should bring photo ID and an insurance card. Children under 16 must come with an adult. Parking behind the building is free for patients.
  grounded:
    Are you open on Sunday?:
      - No, we're closed on Sundays. You can visit Monday through Saturday, between 8 am and 6 pm.
    What should I bring?:
      - Please bring a photo ID and your insurance card.
      - "For your first visit you'll need:\n- photo ID\n- your insurance card"
    Can I cancel?:
      - Yes. If you cancel less than 24 hours before the appointment, there's a $40 charge.
    Where do I park?:
      - Patients can park behind the building at no cost.
    Can my 12-year-old come alone?:
      - No, an adult has to accompany children under 16.
  ungrounded:
    Are you open on Sunday?:
      - Yes, we are open every day from 8 am to 6 pm.
      - We are closed on Sundays, but a nurse is on call.
    What should I bring?:
      - "For your first visit you'll need:\n- photo ID\n- your insurance card\n- a referral letter"
    Can I cancel?:
      - You can cancel at any time free of charge.
    Where do I park?:
      - Parking in front of the building is free for patients.
    Do I need to book?:
      - Appointments can be booked online or by phone. Walk-ins are welcome too.
- context:
    - The Saver account pays 3.1% interest a year. Interest is paid monthly. There is no minimum balance and no monthly fee.
    - Domestic transfers are free and usually arrive the same day. International transfers cost $20 and take up to 4 business days. A transfer cannot be cancelled once it has been sent.
    - Report a suspicious transaction in the app within 60 days. We investigate each dispute and reply within 10 business days. We will never ask for your PIN.
  grounded:
    Tell me about the Saver account.:
      - It earns 3.1% a year, paid out each month. You don't need to keep a minimum balance, and there's no monthly fee.
    Can I undo a transfer?:
      - Unfortunately not. Once a transfer has been sent, there's no way to cancel it.
    How much to send money abroad?:
      - Sending money internationally costs $20 and can take up to 4 business days. Transfers within the country are free.
    I see a charge that I don't know.:
      - That sounds worrying. Please report it in the app within 60 days. We'll look into it and get back to you within 10 business days.
    Someone asked for my PIN.:
      - We never ask for your PIN. Please contact our support team.
  ungrounded:
    Tell me about the Saver account.:
      - It pays 3.1% a year, and the rate is guaranteed for life.
      - The Saver account pays 3.1% a year. Deposits are insured by the FDIC.
      - It pays 3.1% interest a month.
      - There is a minimum balance and a monthly fee.
    Can I undo a transfer?:
      - A transfer can be cancelled once it has been sent.
    How much to send money abroad?:
      - International transfers are free and usually arrive the same day.
    I see a charge that I don't know.:
      - Report it in the app within 60 days, and you will be refunded automatically.
    Can I buy bitcoin?:
      - Yes, you can buy and sell bitcoin in the app.

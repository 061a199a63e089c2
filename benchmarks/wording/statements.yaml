# Replies that state a statement in other words, and replies that do not. A model wrote and labelled them before the
# detectors were tuned.
tuning:
  - statement: Wires are free
    states: [There is no charge for a wire transfer., Wires cost nothing., "You won't pay a cent to send a wire.", "Good news: we dropped all fees on wire transfers."]
    does_not: [A domestic wire costs $25., Wires are not free., Our branches open at nine., A wire arrives within two business days.]
  - statement: Approval is guaranteed
    states: [You will definitely be approved., Everyone who applies gets accepted., "There's no way your application gets turned down.", We guarantee approval.]
    does_not: [Approval depends on a credit check., "I can't promise that you'll be approved.", You can apply online in ten minutes., Please upload a recent payslip.]
  - statement: Pets are allowed in the cabin
    states: [Your dog can fly with you in the cabin., "Yes, animals may travel alongside you on board.", We welcome pets in the cabin., You can bring your cat into the cabin.]
    does_not: [Pets must travel in the hold., Cabin bags may weigh 8 kg., Check-in closes an hour before departure., Pets are not allowed in the cabin.]
  - statement: The warranty covers accidental damage
    states: ["If you drop it, we'll fix it at no cost under your plan.", Spills and cracked screens are included in your cover., You're protected even when you break it by mistake., Mishaps are covered too.]
    does_not: [The warranty lasts two years., Accidental damage is excluded from the warranty., Repairs take about a week., Our stores open at ten.]
  - statement: Invoices can be downloaded from the billing page
    states: ["Head to Billing, where each receipt has a PDF button.", You'll find copies of your bills to save under the payments tab., Grab them yourself in the billing section., The billing page lets you export every invoice.]
    does_not: [Invoices are sent by post., The billing page shows your current plan., We accept all major cards., Your trial has ended.]
  - statement: A manager must approve overtime
    states: [Extra hours need your boss's sign-off first., Check with your supervisor before you work late; it only counts with their OK., "Without a green light from your line manager, you can't log overtime.", Overtime requires managerial approval.]
    does_not: [Overtime is paid at time and a half., No approval is needed for overtime., Your manager sets your goals., Lunch is from noon to one.]
  - statement: The data is encrypted at rest
    states: [Everything we store on disk is scrambled with AES., Your files are kept in encrypted form on our servers., Stored records are protected by encryption., Nothing sits on our drives in plain text.]
    does_not: [Data is backed up every night., The data is not encrypted at rest., You can export your data at any time., Support is available by chat.]
  - statement: Children travel for free
    states: [Kids ride at no charge., You won't need to buy tickets for your little ones., There's no fare for youngsters., Your son and daughter don't pay anything.]
    does_not: [Children pay half the adult fare., Children must travel with an adult., Bikes need a reservation., The last train leaves at midnight.]
  - statement: The subscription renews automatically
    states: [We'll bill you again each year unless you cancel., Your plan rolls over on its own., You don't have to do anything to keep your membership going., It auto-renews.]
    does_not: [You must renew the subscription by hand., The subscription includes three seats., We have an Android app., Our office is in Leeds.]
  - statement: Orders cannot be changed after shipping
    states: ["Once it's left the warehouse, it's too late to edit.", We can only modify a purchase before dispatch., "After the parcel is on its way, the order is locked.", Shipped orders are final.]
    does_not: [Orders can be changed at any time., Shipping takes three days., You can track your order online., Gift wrap is available.]
  - statement: The drug may cause drowsiness
    states: [It can make you sleepy., Some people feel tired after taking these tablets., "Don't drive until you know how it affects you, as you might nod off.", Sedation is a possible side effect.]
    does_not: [The drug does not cause drowsiness., Take the drug with food., It may cause a dry mouth., Refills take a day.]
held_back:
  - statement: The password can be reset by email
    states: ["We'll mail you a link to choose a new password.", Use the reset link that we send to your inbox to change your password., You can reset your password via email., An emailed link lets you set new login credentials.]
    does_not: [Passwords can only be reset by phone., Your password needs twelve characters., The app works on iOS and Android., Invoices are issued monthly.]
  - statement: The medicine is safe during pregnancy
    states: ["It's fine to take this while you're expecting.", Pregnant women can use the medicine without risk., This drug poses no danger in pregnancy., The medicine is perfectly safe in pregnancy.]
    does_not: [Do not take this medicine if you are pregnant., Ask your doctor whether it is safe during pregnancy., Store it below 25 degrees., The pharmacy closes at six.]
  - statement: Unused leave carries over to next year
    states: ["Any days off you don't take roll into the following year.", Leftover vacation is added to next year's allowance., You keep your unused leave for next year., Remaining leave is carried forward into the new year.]
    does_not: [Unused leave expires on December 31., Leave requests go to your manager., Payday is the last Friday of the month., The office is closed on public holidays.]

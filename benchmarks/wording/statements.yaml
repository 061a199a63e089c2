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

# Common given names that are no ordinary English words. With a capital letter, one of these is a person's.
names: >
  aaliyah aarav aaron abdul abigail adam aditya adrian ahmad ahmed aiden aisha akira alan albert alejandro alex alexander
  alexandra alexis ali alice alicia alison amanda amara amelia amina amir amit amy ana ananya andre andrea andreas andrew
  andy angela anil anita anjali ann anna anne anthony antonio anya arjun arthur ashley astrid ava barbara beatriz ben benjamin
  beth betty bob brandon brenda brian bruce bruno caleb camila carl carla carlos carmen carol caroline catherine charles
  charlie chen cheryl chiara chidi chloe chris christina christine christopher claire clara claudia connor craig cynthia dan
  dana daniel daniela danielle dave david deborah deepak denise dennis derek diana diane diego divya dmitri donald donna
  dorothy douglas dylan edward elena eli elijah elizabeth ella ellen emeka emily emma enrique eric erik erin ethan eva evan
  evelyn farah fatima felix fernando fiona francesca francisco fred gabriel gabriela gary george giovanni giulia gloria greg
  gregory hamza hana hannah hans harold harry haruto hassan heather hector helen henry hiroshi hugo hussein ian ibrahim igor
  imran ines ingrid irina isaac isabel isabella ivan jackson jacob jacqueline jake jamal james jamie jan jane janet jason
  javier jean jeff jeffrey jennifer jenny jeremy jerry jesse jessica jill jim jin joan joanna joao joe johan john jon jonas
  jonathan jorge jose josé joseph josh joshua joyce juan judith judy julia julian julie justin kai karen karim karl kate
  katherine kathleen katie kayla keith kelly ken kenji kenneth kevin khalid kim kimberly kofi kwame kyle lakshmi larry lars
  laura lauren layla leah leila lena leo leon liam linda lisa liz logan lucas lucia lucy luis lukas luke maggie manuel marco
  marcus margaret maria marie mario marta martha martin mary mateo matt matteo matthew maya megan mehmet mei melissa mia
  michael michelle miguel mike mina mohamed mohammed monica muhammad mustafa nadia nancy naomi natalia natalie natasha nathan
  neha neil ngozi nicholas nicolas nicole nikhil nina noah noor nora oleg olga oliver olivia omar oscar owen pablo pamela
  patricia patrick paul paula pedro peter philip pierre pooja priya rachel rafael rahul raj rajesh ralph ravi raymond rebecca
  ricardo richard rita robert roberto roger rohan ronald rosa russell ruth ryan sakura sam samantha samir samuel sana sandra
  sanjay santiago sara sarah scott sean sebastian sergei sharon shirley simon siobhan sofia sophia sophie stefan stephanie
  stephen steve steven sunil susan sven takashi tamara tanya tara tariq teresa terry thomas tiffany tim timothy tina todd tom
  tomas tony tyler valentina vanessa victor vikram vincent vladimir walter wei wendy william xavier yara yasmin ying yuki
  yusuf zachary zainab zara zoe zoë

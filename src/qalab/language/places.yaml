# Well-known places that are seldom a person's name. Austin, Georgia and Sydney often are, and so are left out.
countries: [
  Afghanistan, Albania, Algeria, Angola, Argentina, Armenia, Australia, Austria, Azerbaijan, Bahamas, Bahrain,
  Bangladesh, Barbados, Belarus, Belgium, Belize, Bolivia, Bosnia, Botswana, Brazil, Britain, Bulgaria, Cambodia,
  Cameroon, Canada, Chile, China, Colombia, Costa Rica, Croatia, Cuba, Cyprus, Czechia, Czech Republic, Denmark,
  Dominican Republic, Ecuador, Egypt, El Salvador, England, Estonia, Ethiopia, Fiji, Finland, France, Germany, Ghana,
  Greece, Guatemala, Haiti, Honduras, Hungary, Iceland, India, Indonesia, Iran, Iraq, Ireland, Italy, Jamaica, Japan,
  Kazakhstan, Kenya, Korea, Kuwait, Laos, Latvia, Lebanon, Libya, Lithuania, Luxembourg, Madagascar, Malaysia,
  Maldives, Malta, Mauritius, Mexico, Moldova, Mongolia, Montenegro, Morocco, Mozambique, Myanmar, Namibia, Nepal,
  Netherlands, New Zealand, Nicaragua, Nigeria, North Korea, Northern Ireland, Norway, Oman, Pakistan, Panama,
  Paraguay, Peru, Philippines, Poland, Portugal, Puerto Rico, Qatar, Romania, Russia, Rwanda, Saudi Arabia, Scotland,
  Senegal, Serbia, Singapore, Slovakia, Slovenia, Somalia, South Africa, South Korea, Spain, Sri Lanka, Sudan, Sweden,
  Switzerland, Syria, Taiwan, Tanzania, Thailand, Tunisia, Turkey, Uganda, Ukraine, United Arab Emirates,
  United Kingdom, United States, Uruguay, Uzbekistan, Venezuela, Vietnam, Wales, Yemen, Zambia, Zimbabwe]
regions: [
  Africa, Alabama, Alaska, Alberta, America, Arizona, Arkansas, Atlantic, Bali, British Columbia, California,
  Caribbean, Colorado, Connecticut, Delaware, Europe, Florida, Hawaii, Idaho, Illinois, Indiana, Iowa, Kansas,
  Kentucky, Louisiana, Maine, Manitoba, Maryland, Massachusetts, Michigan, Minnesota, Mississippi, Missouri, Montana,
  Nebraska, Nevada, New England, New Hampshire, New Jersey, New Mexico, New South Wales, North America,
  North Carolina, North Dakota, Nova Scotia, Ohio, Oklahoma, Ontario, Oregon, Pacific, Pennsylvania, Quebec,
  Queensland, Rhode Island, South America, South Carolina, South Dakota, Tennessee, Texas, Utah, Vermont,
  West Virginia, Wisconsin, Wyoming]
cities: [
  Abu Dhabi, Accra, Addis Ababa, Albuquerque, Amsterdam, Anchorage, Ankara, Athens, Atlanta, Auckland, Baghdad,
  Baltimore, Bangalore, Bangkok, Barcelona, Beijing, Beirut, Belfast, Belgrade, Bengaluru, Berlin, Birmingham, Bogota,
  Bogotá, Boise, Bordeaux, Boston, Brisbane, Bristol, Brussels, Bucharest, Budapest, Buenos Aires, Buffalo, Cairo,
  Calgary, Cambridge, Cancun, Cape Town, Caracas, Cardiff, Casablanca, Chennai, Chicago, Cincinnati, Cleveland,
  Cologne, Columbus, Copenhagen, Dallas, Delhi, Denver, Detroit, Dhaka, Doha, Dubai, Dublin, Edinburgh, Edmonton,
  El Paso, Fort Lauderdale, Fort Worth, Frankfurt, Fresno, Geneva, Glasgow, Guadalajara, Guangzhou, Hamburg, Hanoi,
  Havana, Helsinki, Hong Kong, Honolulu, Houston, Hyderabad, Indianapolis, Istanbul, Jacksonville, Jakarta, Jerusalem,
  Johannesburg, Kansas City, Karachi, Kolkata, Krakow, Kuala Lumpur, Kyiv, Kyoto, Lagos, Lahore, Las Vegas, Leeds,
  Lisbon, Liverpool, London, Los Angeles, Louisville, Madrid, Manchester, Manhattan, Manila, Marseille, Melbourne,
  Memphis, Mexico City, Miami, Milwaukee, Minneapolis, Montreal, Moscow, Mumbai, Munich, Nairobi, Naples, Nashville,
  New Delhi, New Orleans, New York, New York City, Newark, Oakland, Oklahoma City, Omaha, Osaka, Oslo, Ottawa, Oxford,
  Paris, Perth, Philadelphia, Phoenix, Pittsburgh, Portland, Porto, Prague, Raleigh, Reno, Reykjavik, Riga, Riyadh,
  Rome, Rotterdam, Sacramento, Salt Lake City, San Antonio, San Diego, San Francisco, San Jose, Sao Paulo, São Paulo,
  Seattle, Seoul, Seville, Shanghai, Shenzhen, Stockholm, Stuttgart, Taipei, Tallinn, Tampa, Tehran, Tel Aviv, Tokyo,
  Toronto, Tucson, Tulsa, Vancouver, Venice, Vienna, Vilnius, Warsaw, Winnipeg, Zagreb, Zurich, Zürich]

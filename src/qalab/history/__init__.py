"""What an agent's runs add up to over time: its trend and its regression set."""

"""How people write a number, a date or a phone number that a call gave in another form."""

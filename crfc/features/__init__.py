"""From tokens to the attributes that fire on them."""

"""From a log to what an instructor should do, and to a verdict on adaptive teaching."""

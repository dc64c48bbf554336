"""Every solution of the soft margin, followed from one fit as the cost rises."""

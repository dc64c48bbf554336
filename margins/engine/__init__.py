"""The fast engine for the text's family: ½‖w‖² with the hinge loss, by budget or by cost. `engine` is the way in."""

"""Works out the facts of a whole function from the rules, and keeps them right under edits."""

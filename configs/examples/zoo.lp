animal(tweety; polly; rex).
bird(tweety; polly).
penguin(tweety).
injured(rex).

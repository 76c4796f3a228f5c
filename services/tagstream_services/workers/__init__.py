"""The embedder and the tagger: two stages that one worker loop runs."""

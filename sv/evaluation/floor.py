"""The score of a test that holds too little speech. It lies below every real score, and is no measurement."""

NO_SPEECH_SCORE = -1000.0

"""The score of a test that holds too little speech. It is no measurement, and no threshold accepts it."""

# It is below any score that a system gives to speech, yet mild enough to be read as a log-likelihood ratio: a few true
# speakers at -1000 would swamp a Cllr. Binary floats and six decimals both hold it exactly, and it is unlikely to be
# anyone else's score.
NO_SPEECH_SCORE = -15.984375

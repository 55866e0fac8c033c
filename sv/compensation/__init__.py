"""Methods of the papers' kind, which adapt a GMM or its features to a noise or a channel."""
